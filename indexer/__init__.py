"""What the leader does: read transcripts, apply the inbox, and keep the index."""
