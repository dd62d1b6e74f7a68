"""Transcripts: where they are, and what their lines mean. Each client is one module in `clients`."""
