"""The use cases of the knowledge graph."""
