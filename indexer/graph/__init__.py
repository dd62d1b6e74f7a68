"""The knowledge graph of `@modelcontextprotocol/server-memory`, stored as notes."""
