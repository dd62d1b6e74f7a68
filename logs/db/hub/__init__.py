"""The store's own tables for replicating with a hub. Nothing here needs the hub's driver."""
