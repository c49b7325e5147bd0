"""Codex CLI: one rollout file for each thread, and one more for each time the thread was rewound."""

import ntpath
import os
import sys
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from index.agents.base import McpConfig, SharedData, TerminalAgent, WorktreeFolder, is_running
from index.agents.prompt_log import PromptLog
from index.transcripts.events import READ_ERRORS, Event, ReadContext, Source, Stamp, Tools
from index.transcripts.files import Scan, names_in, plain_name, with_log
from index.transcripts.json_lines import read_document, read_lines, read_side_file

_NAME_LOG = "session_index.jsonl"
_IMPORT_LOG = "external_agent_session_imports.json"
# In a detail, this comes between the name and the id of the session that the thread was imported from.
SEPARATOR = "\0"
TREES = ("sessions", "archived_sessions")
ID_LENGTH = 36


class Codex(TerminalAgent):
    name = "codex"
    label = "Codex"
    transcript_folders = TREES
    program = "codex"
    resume_template = "resume {id}"
    fork_template = "fork {id}"
    home_variable = "CODEX_HOME"
    usual_home = ".codex"
    can_be_copied = True
    own_files = ("auth.json", "config.toml")
    tools = Tools(
        read=("read_file",),
        patch=("apply_patch", "exec", "exec_command", "shell", "shell_command", "local_shell", "container.exec"),
        subagent=("wait_agent", "close_agent"),
        question="request_user_input",
    )
    skip_permissions_flags = ("--dangerously-bypass-approvals-and-sandbox", "--yolo", "danger-full-access", "never")
    directory_flag = "--cd"
    prompt_flags = ("--",)
    # Inside a subagent, only the first names the session.
    session_variables = ("CODEX_SESSION_ID", "CODEX_THREAD_ID")
    caller_variables = ("CODEX_SANDBOX",)
    prompt_log = PromptLog(f"{__name__}.history", lambda path: ids_in_name(path)[0])
    worktrees = WorktreeFolder("/.codex/worktrees/", "worktree/repository")

    def shared_files(self, home: str) -> list[str]:
        logs = [os.path.join(home, name) for name in (_NAME_LOG, _IMPORT_LOG)]
        return [*self._database_files(home), *logs]

    def read_shared_file(self, path: str, shared: SharedData) -> None:
        """Names, and the originals of imports, by thread id."""
        if plain_name(path) == _IMPORT_LOG:
            for thread_id, original in _imports(path).items():
                shared.details[thread_id] = shared.details.get(thread_id, "") + SEPARATOR + original
        else:
            shared.details |= _names_in_log(path) if plain_name(path) == _NAME_LOG else _names_in_database(path)

    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        for files in thread_files(home, scan):
            yield Source(files[0].path, files, detail=shared.details.get(ids_in_name(files[0].path)[0], ""))

    def referred_history(self, source: Source) -> Iterator[Event]:
        from index.agents.codex.parser import read_thread
        from index.agents.codex.records import ancestors_of

        for files, cut in reversed(ancestors_of(source.files) if source.files else []):
            with suppress(*READ_ERRORS):
                yield from read_thread(files, ReadContext(), cut)

    def live_sessions(self, home: str) -> set[str]:
        # The shared server holds a thread's lock long after /exit, and lets a second terminal join the thread.
        if is_running(read_side_file(os.path.join(home, "app-server-daemon", "daemon.pid"), _Process).pid):
            return set()
        # A crash leaves the file behind, so only a held lock counts.
        locks, _ = Scan().folder(os.path.join(home, "thread-writer-locks"), ".lock")
        return {name.removesuffix(".lock") for name, stamp in locks.items() if _is_locked(stamp.path)}

    def companions(self, source: Source) -> list[str]:
        from index.agents.codex.records import ancestors_of

        return [stamp.path for files, _ in ancestors_of(source.files) for stamp in files]

    def mcp_config(self, home: str) -> McpConfig:
        # Codex starts a turn without the tools of a server that takes over a second to start. `required = true` would
        # also make it wait, but then Codex refuses to start once claude-find is uninstalled.
        path = os.path.join(home, "config.toml")
        return McpConfig(path, "toml", variables_field="env_vars", startup_wait_key="mcp_optional_startup_grace_ms")

    def _database_files(self, home: str) -> list[str]:
        """The newest version of the threads database, if there is one, and its log."""
        moved = os.environ.get("CODEX_SQLITE_HOME")
        folder = os.path.abspath(moved) if moved and self.is_default_home(home, os.environ) else home
        names = sorted(names_in(folder, "state_", ".sqlite"), key=len)
        return with_log(os.path.join(folder, names[-1])) if names else []


class _Process(Struct):
    pid: int = 0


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


def ids_in_name(path: str) -> tuple[str, str]:
    """The thread's id and the rollout's, from the file's name. They differ in a file that a rewind began."""
    stem = plain_name(path).rpartition(".")[0]
    rollout_id, before = stem[-ID_LENGTH:], stem[:-ID_LENGTH]
    return before[-ID_LENGTH - 1 : -1] if before.endswith("_") else rollout_id, rollout_id


def thread_files(home: str, scan: Scan) -> Iterator[tuple[Stamp, ...]]:
    """The rollouts of each thread, newest first."""
    threads: dict[str, dict[str, Stamp]] = {}
    for tree in TREES:
        for stamp in scan.tree(os.path.join(home, tree), ".jsonl", ".json"):
            thread_id, rollout_id = ids_in_name(stamp.path)
            # Rollout ids sort by time, and the empty key puts the thread's first file before them.
            order = "" if rollout_id == thread_id else rollout_id
            if threads.setdefault(thread_id, {}).setdefault(order, stamp) is not stamp:
                yield (stamp,)  # a second copy of a file
    for rollouts in threads.values():
        yield tuple([rollouts[order] for order in sorted(rollouts, reverse=True)])


def _names_in_log(path: str) -> dict[str, str]:
    from index.agents.codex.records import Payload

    records = read_lines(path, Payload)
    return {record.id: record.thread_name.strip() for record in records if record.id and record.thread_name is not None}


def _imports(path: str) -> dict[str, str]:
    """The original's id, which is the name of its file, by thread id."""
    from index.agents.codex.records import ImportLog

    records = read_document(path, ImportLog).records
    return {record.imported_thread_id: ntpath.basename(record.source_path).removesuffix(".jsonl") for record in records}


def _names_in_database(path: str) -> dict[str, str]:
    from index.transcripts.sqlite import open_database, text_columns

    names = {}
    with open_database(path, ["threads"]) as database:
        columns = text_columns(database, "threads", "id", "name", "title", "first_user_message")
        for thread_id, name, title, first_prompt in database.execute(f"SELECT {columns} FROM threads"):
            # A title starts out as the first prompt, and differs from it only after a rename.
            if name := (name or (title if title.strip() != first_prompt.strip() else "")).strip():
                names[thread_id] = name
    return names


AGENT = Codex()
