"""`mcp`"""

import gc
from contextlib import closing

from claude_find.app import App
from claude_find.cli.signals import die_on_signals
from claude_find.mcp.service import ToolRunner
from claude_find.mcp.tools import build_server


def run(app: App) -> int:
    # As exceptions in the event loop, signals would print a traceback or wait for the next line of input.
    # There is nothing to tidy: the index survives a kill, and its workers end with their pipes.
    die_on_signals()
    with closing(ToolRunner(app)) as service:
        server = build_server(service)
        gc.freeze()
        gc.enable()
        server.run("stdio")
    return 0
