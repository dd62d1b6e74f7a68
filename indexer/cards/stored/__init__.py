"""The cards that the leader has written, and the roles of turns that it has recorded."""
