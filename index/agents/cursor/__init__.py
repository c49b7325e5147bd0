"""Cursor: the editor keeps all chats in one database, the CLI a store for each, and both write transcripts."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping

from index.agents.base import (
    Resume,
    ResumeRequest,
    SharedData,
    TerminalAgent,
    Unavailable,
    WorktreeFolder,
    app_data_folder,
)
from index.agents.editors import CURSOR, open_in_editor
from index.hashes import path_md5
from index.transcripts.events import Event, ReadContext, Source, Stamp, Tools
from index.transcripts.files import Scan, plain_name, with_log

DATABASE = "state.vscdb"
STORE = "store.db"
META = "meta.json"
TRANSCRIPTS = "agent-transcripts"
_FORMATS = (".txt", ".jsonl")
_HOME_VARIABLES = ("CURSOR_DATA_DIR", "CURSOR_CONFIG_DIR")


class Cursor(TerminalAgent):
    name = "cursor"
    aliases = ("cursor-agent",)
    label = "Cursor"
    parser = f"{__name__}.cli"
    transcript_folders = ("projects", "chats", "acp-sessions")
    program = "cursor-agent"
    resume_template = "--resume {id}"
    home_variable = "CURSOR_DATA_DIR"
    tools = Tools(
        read=("read_file", "read_file_v2", "Read", "ReadFile"),
        output_folder="agent-tools",
        write=(
            *("edit_file_v2", "edit_file", "search_replace", "write", "apply_patch", "edit_notebook"),
            *("Write", "StrReplace", "Edit", "MultiEdit", "EditNotebook"),
        ),
        delete=("delete_file", "Delete"),
        patch=("apply_patch", "ApplyPatch"),
        subagent=("task_v2", "Task"),
    )
    skip_permissions_flags = ("--force", "--yolo", "-f")
    resumes_anywhere = False
    prompt_flags = ()
    worktrees = WorktreeFolder("/.cursor/worktrees/", "repository/worktree")
    session_variables = ("CURSOR_CONVERSATION_ID",)

    def default_homes(self, environ: Mapping[str, str]) -> list[str]:
        homes = [app_data_folder(environ, CURSOR.data_folder, "User"), os.path.join(os.path.expanduser("~"), ".cursor")]
        homes += filter(None, map(environ.get, _HOME_VARIABLES))
        if config := environ.get("XDG_CONFIG_HOME"):
            homes.append(os.path.join(config, "cursor"))
        return homes

    def home_environment(self, home: str) -> dict[str, str]:
        return dict.fromkeys(_HOME_VARIABLES, home)

    def shared_files(self, home: str) -> list[str]:
        return with_log(os.path.join(home, "globalStorage", DATABASE))

    def read_shared_file(self, path: str, shared: SharedData) -> None:
        from index.agents.cursor.database import chat_versions

        shared.sources += [Source(path, (), key, version) for key, version in chat_versions(path).items()]

    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        yield from shared.sources
        transcripts: dict[str, list[Stamp]] = defaultdict(list)
        for project in scan.folder(os.path.join(home, "projects"))[1].values():
            found = sorted(scan.tree(os.path.join(project, TRANSCRIPTS), *_FORMATS), key=_transcript_preference)
            for chat_id, stamp in {chat_id_of(stamp.path): stamp for stamp in found}.items():
                transcripts[chat_id].append(stamp)
        stores: dict[str, list[Stamp]] = {}
        for parent in (*scan.folder(os.path.join(home, "chats"))[1].values(), os.path.join(home, "acp-sessions")):
            for chat_id, folder in scan.folder(parent)[1].items():
                # Resuming from another directory leaves a second, nearly empty store under the same id.
                stores[chat_id] = max(stores.get(chat_id, []), _store_files(folder, scan), key=_total_size)
        for chat_id in sorted(transcripts.keys() | stores.keys()):
            oldest_first = sorted(transcripts[chat_id], key=lambda stamp: stamp.mtime_ns)
            if files := (*oldest_first, *stores.get(chat_id, ())):
                yield Source(files[0].path, files)

    def read(self, source: Source, context: ReadContext) -> Iterator[Event]:
        from index.agents.cursor import database

        return super().read(source, context) if source.files else database.read_chat(source, context)

    def has_unknown_format(self, source: Source) -> bool:
        """`read` reports that itself, and most of the editor's transcripts are rightly empty."""
        return False

    def resume(self, request: ResumeRequest) -> Resume:
        """Given an id that it has no store for in the current directory, the CLI silently starts an empty chat."""
        if request.directory and os.path.basename(request.path) != DATABASE:
            chats = os.path.join(self.home_of(request.path), "chats", path_md5(request.directory))
            if os.path.isfile(os.path.join(chats, request.session_id, STORE)):
                return super().resume(request)
        if not request.resumable or request.session_id.startswith("-"):
            return Unavailable("Cursor's CLI does not have it under its directory, and would start an empty chat")
        return open_in_editor(CURSOR, request, "the chat history")


def chat_id_of(transcript: str) -> str:
    """The file is named after the chat, or else its folder is."""
    name = os.path.splitext(plain_name(transcript))[0]
    return os.path.basename(os.path.dirname(transcript)) if name == "transcript" else name


def _transcript_preference(stamp: Stamp) -> tuple[bool, int]:
    return plain_name(stamp.path).endswith(".jsonl"), stamp.size


def _store_files(folder: str, scan: Scan) -> list[Stamp]:
    names = (*with_log(STORE), META)
    files = scan.folder(folder, *names)[0]
    return [files[name] for name in names if name in files and STORE in files]


def _total_size(files: list[Stamp]) -> int:
    return sum(stamp.size for stamp in files)


AGENT = Cursor()
