"""The application: command line, config, picker, output, resuming and the MCP server."""

__version__ = "0.2.0"
