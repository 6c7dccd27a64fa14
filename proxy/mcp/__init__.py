"""The MCP server, through which an agent reaches its own history, notes and contract."""
