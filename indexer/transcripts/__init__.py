"""Reads transcripts: where they are, what their lines mean, and which memories they become."""
