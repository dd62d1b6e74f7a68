"""The database: connections, migrations, and the named queries on the core tables."""
