"""The search pipeline that the command, the picker and the MCP server share."""
