"""What is on record: the store's layout, its database, the inbox, the event log and the settings."""
