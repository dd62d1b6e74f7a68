"""The inbox, through which any process asks the leader to write."""
