"""Claude Desktop's record of each session. Both its Code tab and Cowork run Claude Code."""

import os
import sys
from collections.abc import Iterator, Mapping

import msgspec
from msgspec import Struct

from index.agents.base import app_data_folder
from index.transcripts.events import Stamp, Thread
from index.transcripts.files import Scan
from index.transcripts.json_lines import read_side_file

COWORK_FOLDER = "local-agent-mode-sessions"
_CODE_TAB_FOLDER = "claude-code-sessions"
WINDOWS_PACKAGE = "Claude_pzs8sxrjxfjjc"


class DesktopRecord(Struct, rename="camel", omit_defaults=True):
    """The file also holds the person's e-mail address and connector settings, which are never decoded."""

    session_id: str = ""
    cli_session_id: str | None = None
    prior_cli_session_ids: list[str] = []
    pre_clear_cli_session_id: str | None = None
    title: str | None = None
    is_archived: bool = False
    created_at: str | float | None = None
    initial_message: str | None = None
    user_selected_folders: list[str] = []
    session_type: str | None = None
    parent_session_id: str | None = None


def data_folders(environ: Mapping[str, str]) -> list[str]:
    """The second is that of the builds for third-party providers."""
    folders = [app_data_folder(environ, name) for name in ("Claude", "Claude-3p")]
    if sys.platform == "win32":
        local = environ.get("LOCALAPPDATA") or os.path.join(os.path.expanduser("~"), "AppData", "Local")
        folders.append(os.path.join(local, "Packages", WINDOWS_PACKAGE, "LocalCache", "Roaming", "Claude"))
        folders.append(os.path.join(local, "Claude-3p"))
    return folders


def organisation_folders(root: str, scan: Scan) -> Iterator[str]:
    """Records are kept by account, then by organisation."""
    for account in scan.folder(root)[1].values():
        yield from scan.folder(account)[1].values()


def code_tab_records() -> Iterator[Stamp]:
    scan = Scan()
    for data in data_folders(os.environ):
        for folder in organisation_folders(os.path.join(data, _CODE_TAB_FOLDER), scan):
            yield from (stamp for name, stamp in scan.folder(folder, ".json")[0].items() if name.startswith("local_"))


def read_code_tab_record(path: str, details: dict[str, str]) -> None:
    """Adds the title and the archived flag that the app shows, by the name of each transcript of the session."""
    record = read_side_file(path, DesktopRecord)
    detail = msgspec.json.encode(DesktopRecord(title=record.title, is_archived=record.is_archived)).decode()
    for earlier in filter(None, (*record.prior_cli_session_ids, record.pre_clear_cli_session_id)):
        details.setdefault(f"{earlier}.jsonl", detail)
    details[f"{record.cli_session_id}.jsonl"] = detail


def apply_detail(detail: str, thread: Thread) -> None:
    record = msgspec.json.decode(detail, type=DesktopRecord)
    thread.generated_title = record.title or thread.generated_title
    thread.archived = record.is_archived
