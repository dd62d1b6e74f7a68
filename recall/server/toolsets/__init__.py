"""The tools that a server can offer. Each module here has a `TOOLSET`."""
