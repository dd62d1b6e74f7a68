"""One module for each client whose transcripts are read."""
