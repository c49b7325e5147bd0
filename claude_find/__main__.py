"""The console script."""

import gc
import os
import sys


def main() -> None:
    # Start-up is most of a search, and collecting while modules load finds nothing. Long-lived commands turn it on.
    gc.disable()
    # numpy would start a thread for each core, to multiply tiny arrays. Set past `os.environ`, so no agent inherits it.
    os.putenv("OPENBLAS_NUM_THREADS", "1")
    _put_own_packages_first()
    try:
        from claude_find.cli.signals import raise_on_signals

        raise_on_signals()
        from claude_find.cli.main import run

        # Freeing the index and unloading numpy would only add time.
        run(sys.argv[1:], leave=os._exit)
    except KeyboardInterrupt:  # while the modules load
        os._exit(130)


def _put_own_packages_first() -> None:
    """`index` and `rerank` are common names: a person's own, on PYTHONPATH or in this folder, must not win."""
    root = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    names = ("index.py", "rerank.py", "index/__init__.py", "rerank/__init__.py")
    for folder in sys.path:
        if os.path.abspath(folder) == root:
            return
        if any(os.path.exists(os.path.join(folder, name)) for name in names):
            sys.path.insert(0, root)
            return


if __name__ == "__main__":
    main()
