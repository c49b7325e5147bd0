"""What VS Code and the editors built on it share: their folders, workspaces and URIs, and how to open them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from index.agents.base import Command, OpenApp, Resume, ResumeRequest, Unavailable, app_data_folder
from index.text.jsonc import blank_comments
from index.transcripts.events import Thread
from index.transcripts.files import read_small_text
from index.transcripts.json_lines import read_side_file


class Editor(Struct, frozen=True):
    label: str
    program: str
    data_folder: str
    server_folder: str
    """In the home folder of a machine that the editor reaches over SSH, in WSL or in a container."""


VS_CODE = Editor("VS Code", "code", "Code", ".vscode-server")
VS_CODE_BUILDS = (
    VS_CODE,
    Editor("VS Code Insiders", "code-insiders", "Code - Insiders", ".vscode-server-insiders"),
    Editor("VSCodium", "codium", "VSCodium", ".vscodium-server"),
)
CURSOR = Editor("Cursor", "cursor", "Cursor", ".cursor-server")
EDITORS = (*VS_CODE_BUILDS, CURSOR, Editor("Windsurf", "windsurf", "Windsurf", ".windsurf-server"))


def user_folders(editors: Iterable[Editor], environ: Mapping[str, str]) -> list[str]:
    """The `User` folder of each editor and of its server, and that of a portable install."""
    app_data, home = app_data_folder(environ), os.path.expanduser("~")
    folders = []
    for editor in editors:
        folders.append(os.path.join(app_data, editor.data_folder, "User"))
        folders.append(os.path.join(home, editor.server_folder, "data", "User"))
    if portable := environ.get("VSCODE_PORTABLE"):
        folders.append(os.path.join(portable, "user-data", "User"))
    return folders


def editor_of(path: str) -> Editor:
    """The editor whose data folder holds `path`. VS Code if the path does not say."""
    for name in reversed(path.split(os.sep)):
        for editor in EDITORS:
            if name in (editor.data_folder, editor.server_folder):
                return editor
    return VS_CODE


def open_in_editor(editor: Editor, request: ResumeRequest, chat_list: str) -> Resume:
    """An editor lists a chat only in the workspace where it began, so that is what opens."""
    if request.fork:
        return Unavailable(f"it can only be forked inside {editor.label}")
    if request.workspace:
        option = "--file-uri" if request.workspace.endswith((".code-workspace", "/workspace.json")) else "--folder-uri"
        arguments = [f"{option}={request.workspace}"]
    elif request.directory and not request.directory.startswith("-"):
        arguments = [request.directory]
    else:
        arguments = ["--new-window"]
    instruction = f'In {editor.label}, open {chat_list} and pick "{request.title}".'
    return OpenApp(Command([editor.program, *arguments]), instruction)


def uri_path(uri: Any) -> str | None:
    """The path in a URI, local or not, which editors store as a string or as an object."""
    return _split_uri(uri)[1] or None


def local_path(uri: Any) -> str | None:
    """None for a URI on another machine."""
    scheme, path = _split_uri(uri)
    return path if path and scheme == "file" else None


def paths_of(*uris: Any) -> list[str]:
    """The paths in URIs, local or not, and for a dev container also the folder that it was opened from."""
    paths = []
    for uri in uris:
        paths.append(uri_path(uri))
        # The authority holds that folder in hexadecimal, by itself or in a JSON object.
        if container := re.search(r"dev-container(?:\+|%2[Bb])((?:[0-9a-f]{2})+)", str(uri)):
            origin = bytes.fromhex(container[1]).decode(errors="replace")
            paths.append(string_setting(origin, "hostPath") if origin.startswith("{") else origin)
    return list(filter(None, paths))


def apply_workspace(workspace_file: str, thread: Thread) -> None:
    """Fills in what the thread lacks from a `workspaceStorage/<hash>/workspace.json`."""
    fields = read_side_file(workspace_file, dict)
    folder, multi_root = fields.get("folder"), fields.get("workspace") or fields.get("configuration")
    if directory := local_path(folder):
        thread.directory = thread.directory or directory
        thread.add_folders([directory])
        return
    if isinstance(uri := folder or multi_root, str):
        thread.workspace = uri
    if path := local_path(multi_root):
        _apply_roots(path, thread)
    else:
        thread.add_folders(paths_of(uri))


def string_setting(text: str, key: str) -> str | None:
    """The first value of `key` in the editors' JSON with comments."""
    return next(_string_settings(text, key), None)


def _string_settings(text: str, key: str) -> Iterator[str]:
    """Not by decoding the whole, in which the editors also allow trailing commas."""
    for value in re.findall(rf'"(?:{key})"\s*:\s*("(?:[^"\\\n]|\\.)*")', blank_comments(text)):
        with suppress(msgspec.DecodeError):
            yield msgspec.json.decode(value, type=str)


def _apply_roots(path: str, thread: Thread) -> None:
    """A multi-root workspace is in its first folder, or else in the folder of its file."""
    import ntpath
    import posixpath

    paths = ntpath if "\\" in path else posixpath
    roots = list(_string_settings(read_small_text(path).partition('"folders"')[2], "path|uri"))
    if not roots and path.endswith(".code-workspace"):  # An unsaved workspace's file is among the editor's own.
        roots = ["."]
    for position, root in enumerate(roots):
        is_uri = "://" in root
        folder = local_path(root) if is_uri else paths.normpath(paths.join(paths.dirname(path), root))
        if position == 0:
            thread.directory = thread.directory or folder
        thread.add_folders([folder] if folder else paths_of(root))


def _split_uri(uri: Any) -> tuple[str, str]:
    """The scheme, and the path as the system that wrote it spells it."""
    from urllib.parse import unquote

    if isinstance(uri, dict):
        scheme, host, path, native = (
            value if isinstance(value := uri.get(key), str) else "" for key in ("scheme", "authority", "path", "fsPath")
        )
        scheme = scheme or "file"
        if native and (scheme == "file" or not path):
            return scheme, native
    elif isinstance(uri, str) and (match := re.match(r"([\w+.-]+)://([^/]*)(.*)", uri)):
        scheme, host, path = match[1], unquote(match[2]), unquote(match[3])
    else:
        return "", ""
    if re.match(r"/[A-Za-z]:", path):
        return scheme, path[1:].replace("/", "\\")
    if scheme == "file" and host not in ("", "localhost"):
        return scheme, f"//{host}{path}".replace("/", "\\")
    return scheme, path
