"""One module for each part of the viewer. Each offers its `ROUTES`."""
