"""Looking inside a cache, and guarding against work that never ends."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import tantivy
from hypothesis import HealthCheck, settings

from index.zstd import zstd

_ZSTD_FRAME = re.escape(b"\x28\xb5\x2f\xfd")
_GIVE_UP_AFTER_CPU_SECONDS = 5
_HOLD_LOCK = "import sys, fasteners\nwith fasteners.InterProcessLock(sys.argv[1]):\n print(flush=True)\n input()"


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )


def everything_in(cache):
    """Every file, and every term and stored field of the full text, also decompressed. In lower case."""
    pieces = [path.read_bytes() for path in cache.rglob("*") if path.is_file()]
    for meta in cache.rglob("meta.json"):
        searcher = tantivy.Index.open(str(meta.parent)).searcher()
        pieces += [term.encode() for term, _ in searcher.terms_with_prefix("exact", "")]
        for _, address in searcher.search(tantivy.Query.all_query(), searcher.num_docs + 1).hits:
            fields = searcher.doc(address).to_dict().values()
            pieces += [
                value if isinstance(value, bytes) else str(value).encode() for field in fields for value in field
            ]
    for piece in list(pieces):
        for frame in re.finditer(_ZSTD_FRAME, piece):
            with suppress(zstd.ZstdError):
                pieces.append(zstd.ZstdDecompressor().decompress(piece[frame.start() :]))
    return b"\n".join(pieces).decode("latin-1").lower()


@contextmanager
def must_end():
    """Stops work that would run for minutes. Give it input on which linear work is far quicker."""

    def give_up(*_):
        raise NeverEnds

    previous = signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, _GIVE_UP_AFTER_CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


class NeverEnds(Exception):
    pass


@contextmanager
def held_by_another_process(lock):
    command = [sys.executable, "-c", _HOLD_LOCK, lock]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as holder:
        assert holder.stdout.readline()
        yield
