"""A drop-in for the knowledge graph of `@modelcontextprotocol/server-memory`."""
