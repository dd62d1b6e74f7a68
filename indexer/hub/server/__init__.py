"""The hub's side: its schema, the connection to it, and its queries. Only these modules import psycopg."""
