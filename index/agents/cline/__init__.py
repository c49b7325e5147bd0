"""Cline: a folder for each session of its CLI, and for each task of its editor extension or of a fork of that."""

import os
from collections.abc import Iterator, Mapping

from index.agents.base import Resume, ResumeRequest, SharedData, TerminalAgent
from index.agents.editors import EDITORS, editor_of, open_in_editor, string_setting, user_folders
from index.transcripts.events import Source, Tools
from index.transcripts.files import Scan, folder_above, plain_name, read_small_text

MESSAGES = ".messages.json"
UI_MESSAGES = "ui_messages.json"
API_HISTORY = "api_conversation_history.json"
HISTORY_ITEM = "history_item.json"
TASK_FILES = (UI_MESSAGES, API_HISTORY, HISTORY_ITEM)
_SESSIONS_VARIABLE = "CLINE_SESSION_DATA_DIR"
_CLINE = "saoudrizwan.claude-dev"
# By folder in `globalStorage`: the extension's name, and the prefix of its settings if one of them moves its tasks.
_EXTENSIONS = {
    _CLINE: ("Cline", None),
    "rooveterinaryinc.roo-cline": ("Roo Code", "roo-cline"),
    "zoocodeorganization.zoo-code": ("Zoo Code", "zoo-code"),
    "kilocode.kilo-code": ("Kilo Code", "kilo-code"),
}


class Cline(TerminalAgent):
    name = "cline"
    aliases = ("roo",)
    label = "Cline"
    parser = f"{__name__}.sessions"
    program = "cline"
    resume_template = "--id {id}"
    home_variable: str = "CLINE_DATA_DIR"
    id_characters = "0123456789abcdefghijklmnopqrstuvwxyz_-"
    tools = Tools(
        read=("read_files", "readFile"),
        write=("editor", "newFileCreated", "editedExistingFile", "appliedDiff", "insertContent", "searchAndReplace"),
        delete=("fileDeleted",),
        patch=("apply_patch",),
        subagent=("spawn_agent",),
        quiet=("submit_and_exit",),
        question="ask_question",
        answer=r"(?s).+",
    )
    prompt_flags = ("-i",)

    def default_homes(self, environ: Mapping[str, str]) -> list[str]:
        folder = environ.get("CLINE_DIR") or os.path.join(os.path.expanduser("~"), ".cline")
        homes = [environ.get(self.home_variable) or os.path.join(folder, "data")]
        if sessions := environ.get(_SESSIONS_VARIABLE):
            homes.append(sessions)
        return homes + [os.path.join(user, "globalStorage") for user in user_folders(EDITORS, environ)]

    def is_absent_from(self, home: str) -> bool:
        return os.path.basename(home) == "globalStorage" and not any(
            os.path.isdir(os.path.join(home, extension)) for extension in _EXTENSIONS
        )

    def home_environment(self, home: str) -> dict[str, str]:
        if _sessions_folder(home) == home:
            return {_SESSIONS_VARIABLE: home}
        variables = {self.home_variable: home}
        # An inherited setting would otherwise point the client elsewhere.
        overrides = {"CLINE_DIR": os.path.dirname(home), _SESSIONS_VARIABLE: _sessions_folder(home)}
        return variables | {name: value for name, value in overrides.items() if os.environ.get(name)}

    def shared_files(self, home: str) -> list[str]:
        return [_task_history(home), _task_history(os.path.join(home, _CLINE))]

    def read_shared_file(self, path: str, shared: SharedData) -> None:
        from index.agents.cline.tasks import facts_by_task

        shared.details |= facts_by_task(path)

    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        for folder in scan.folder(_sessions_folder(home))[1].values():
            # The session's messages and those of each subagent, all with the session's manifest.
            files = scan.folder(folder, ".json")[0]
            manifest = files.get(f"{os.path.basename(folder)}.json")
            for stamp in (stamp for name, stamp in files.items() if name.endswith(MESSAGES)):
                yield Source(stamp.path, (stamp, manifest) if manifest else (stamp,))
        for storage in _task_storages(home, scan):
            for folder in scan.folder(os.path.join(storage, "tasks"))[1].values():
                files = scan.folder(folder, *TASK_FILES)[0]
                stamps = tuple(files[name] for name in TASK_FILES if name in files)
                if stamps and is_task(stamps[0].path):
                    yield Source(stamps[0].path, stamps, detail=shared.details.get(os.path.basename(folder), ""))

    def home_of(self, transcript: str) -> str:
        storage = folder_above(transcript, "tasks" if is_task(transcript) else "sessions")
        return os.path.dirname(storage) if os.path.basename(storage).lower() in _EXTENSIONS else storage

    def resume(self, request: ResumeRequest) -> Resume:
        if not is_task(request.path):
            return super().resume(request)
        storage = os.path.basename(folder_above(request.path, "tasks")).lower()
        history = f"{_EXTENSIONS[storage][0]}'s history" if storage in _EXTENSIONS else "the extension's history"
        return open_in_editor(editor_of(request.home or request.path), request, history)


def is_task(path: str) -> bool:
    return plain_name(path) in (UI_MESSAGES, API_HISTORY)


def _sessions_folder(home: str) -> str:
    moved = os.environ.get(_SESSIONS_VARIABLE)
    return home if moved and os.path.abspath(moved) == home else os.path.join(home, "sessions")


def _task_history(storage: str) -> str:
    return os.path.join(storage, "state", "taskHistory.json")


def _task_storages(home: str, scan: Scan) -> Iterator[str]:
    """The folders that can hold `tasks/`."""
    yield home
    for name, folder in scan.folder(home)[1].items():
        if name.lower() in _EXTENSIONS:
            yield folder
            if prefix := _EXTENSIONS[name.lower()][1]:
                settings = read_small_text(os.path.join(os.path.dirname(home), "settings.json"))
                key = f"{prefix}.customStoragePath"
                if key in settings and (moved := string_setting(settings, key)) and "\0" not in moved:
                    yield moved


AGENT = Cline()
