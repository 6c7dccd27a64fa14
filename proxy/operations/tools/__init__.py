"""The agent's tools, which MCP serves."""
