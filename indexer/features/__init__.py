"""What the leader can do beyond reading and indexing. Each module or package here has a `FEATURE`."""
