"""What people and agents touch: search, the MCP server, the command line, hooks and the viewer.

The stable interface is the `local-recall` command and its MCP tools. No module here is a public API.
"""
