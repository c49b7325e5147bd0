"""`workspace.yaml`, which holds a session's name."""

from index.transcripts.events import Thread
from index.transcripts.files import read_small_text

_MAX_WORKSPACE_BYTES = 1 << 18


def read_workspace(path: str) -> dict[str, str]:
    import yaml

    try:
        # This loader builds only strings, lists and dicts, so a session named `no` or `1.10` keeps its name.
        fields = yaml.load(read_small_text(path, _MAX_WORKSPACE_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        return {}
    items = fields.items() if isinstance(fields, dict) else ()
    return {key: value.encode(errors="replace").decode() for key, value in items if isinstance(value, str)}


def note_workspace(workspace: dict[str, str], thread: Thread) -> None:
    thread.session_id = thread.session_id or workspace.get("id", "")
    thread.directory = thread.directory or workspace.get("cwd") or None
    thread.branch = thread.branch or workspace.get("branch") or None
    name = workspace.get("name") or None
    if name and workspace.get("user_named", "true") == "true":
        thread.name = name
    else:
        thread.generated_title = name or workspace.get("summary") or None
