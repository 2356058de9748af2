"""`council mcp`: the council as tools for any MCP client, over the stored runs and the host protocol."""
