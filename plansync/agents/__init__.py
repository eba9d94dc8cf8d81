"""Ways in for agents: instructions, schemas, the stop hook and the MCP server."""
