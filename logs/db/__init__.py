"""The database: connections, migrations, and every query on the core tables."""
