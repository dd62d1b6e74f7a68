"""Replicates the store with a hub: a PostgreSQL database that a person's machines, or a team, have in common."""
