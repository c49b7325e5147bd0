"""Codex CLI: one rollout file for each thread, and one more for each time the thread was rewound."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress

from index.agents.base import Caller, McpConfig, SharedData, TerminalAgent
from index.agents.codex.rollouts import TREES, ids_in_name, thread_files
from index.transcripts.events import READ_ERRORS, Event, Message, Reading, Source
from index.transcripts.files import Scan, stamp_of
from index.transcripts.json_lines import read_lines
from index.transcripts.places import folder_above, names_in
from index.transcripts.sqlite import with_log

_NAME_LOG = "session_index.jsonl"


class Codex(TerminalAgent):
    name = "codex"
    label = "Codex"
    program = "codex"
    home_variable = "CODEX_HOME"
    usual_home = ".codex"
    read_tools = ("read_file",)
    skip_permissions_flags = ("--dangerously-bypass-approvals-and-sandbox", "--yolo")
    prompt_flags = ("--",)
    prompt_log = "history.jsonl"

    def shared_files(self, home: str) -> list[str]:
        return [os.path.join(home, _NAME_LOG), *(file for path in self._databases(home) for file in with_log(path))]

    def read_shared(self, home: str) -> SharedData:
        """Names by thread id."""
        from index.agents.codex.names import names_in_database, names_in_log

        shared = SharedData()
        for path in self._databases(home):
            with shared.reading(path):
                shared.details |= names_in_database(path)
        with shared.reading(log := os.path.join(home, _NAME_LOG)):
            shared.details |= names_in_log(log)
        return shared

    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        for files in thread_files(home, scan):
            yield Source(files[0].path, files, detail=shared.details.get(ids_in_name(files[0].path)[0], ""))

    def read(self, source: Source, reading: Reading) -> Iterator[Event]:
        from index.agents.codex.parser import read_thread

        yield from read_thread(source.files, reading)
        thread = reading.thread
        thread.name = source.detail or thread.name
        thread.archived = os.path.basename(os.path.dirname(source.path)) == "archived_sessions"

    def read_whole(self, source: Source, reading: Reading) -> Iterator[Event]:
        from index.agents.codex.ancestry import ancestors_of
        from index.agents.codex.parser import read_thread

        for files, cut in reversed(ancestors_of(source.files)):
            with suppress(*READ_ERRORS):
                for event in read_thread(files, Reading(), cut):
                    if isinstance(event, Message):
                        event.inherited = True
                        yield event
        yield from self.read(source, reading)

    def source_at(self, path: str) -> tuple[str, Source] | None:
        from index.agents.codex.ancestry import is_rollout

        stamp = stamp_of(path)
        if not stamp or not is_rollout(stamp.path):
            return None
        home = folder_above(path, *TREES)
        for source in self.discover(home, self.read_shared(home), Scan()):
            if any(file.path == os.path.abspath(stamp.path) for file in source.files):
                return home, source
        return home, Source(stamp.path, (stamp,))

    def resume_arguments(self, session_id: str, path: str, fork: bool) -> list[str]:
        return ["fork" if fork else "resume", session_id]

    def caller(self, environ: Mapping[str, str]) -> Caller | None:
        # Inside a subagent only the first of these names the session.
        session_id = environ.get("CODEX_SESSION_ID") or environ.get("CODEX_THREAD_ID")
        return Caller(self.name, session_id) if session_id or environ.get("CODEX_SANDBOX") else None

    def live_sessions(self, home: str) -> set[str]:
        # A crash leaves the file behind, so only a held lock counts.
        locks, _ = Scan().folder(os.path.join(home, "thread-writer-locks"), ".lock")
        return {name.removesuffix(".lock") for name, stamp in locks.items() if _is_locked(stamp.path)}

    def logged_sessions(self, path: str) -> dict[str, str | None]:
        from index.agents.codex.records import Payload

        return {prompt.session_id or "": None for prompt in read_lines(path, Payload, Reading())}

    def mcp_config(self, home: str) -> McpConfig:
        return McpConfig(os.path.join(home, "config.toml"), "toml", variables_field="env_vars")

    def _databases(self, home: str) -> list[str]:
        """The newest version of the threads database, if there is one."""
        moved = os.environ.get("CODEX_SQLITE_HOME")
        folder = os.path.abspath(moved) if moved and self.is_default_home(home, os.environ) else home
        names = sorted(names_in(folder, "state_", ".sqlite"), key=len)
        return [os.path.join(folder, name) for name in names[-1:]]


def _is_locked(path: str) -> bool:
    """Whether another process holds the file's lock. Closing the file releases the one taken to find out."""
    try:
        with open(path, "rb") as file:
            try:
                if sys.platform == "win32":
                    import msvcrt

                    msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                else:
                    import fcntl

                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                return True
    except OSError:
        pass
    return False


AGENT = Codex()
