"""The service layer: one function for each use case, shared by every front end."""
