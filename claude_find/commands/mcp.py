"""`mcp`"""

import argparse
import gc
from contextlib import closing

from claude_find.history import History
from claude_find.server.service import Service
from claude_find.server.tools import build_server


def run(args: argparse.Namespace, history: History) -> int:
    history.quiet = True
    with closing(Service(history)) as service:
        server = build_server(service)
        gc.freeze()
        gc.enable()
        server.run("stdio")
    return 0
