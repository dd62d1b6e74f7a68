"""The cards that the leader has written."""
