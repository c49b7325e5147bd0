"""Copilot Chat in VS Code: a file for each chat, in the storage of the workspace where it began."""

import os
from collections.abc import Iterator, Mapping, Sequence

from index.agents.base import Agent, Command, Resume, ResumeRequest, SharedData
from index.agents.editors import VS_CODE, VS_CODE_BUILDS, editor_of, open_in_editor, user_folders
from index.transcripts.events import Source, Stamp, Tools
from index.transcripts.files import Scan, stamp_of

_CHATS = "chatSessions"


class VSCode(Agent):
    name = "vscode"
    resumes_anywhere = False
    label = "VS Code"
    transcript_folders = ("workspaceStorage", "globalStorage")
    tools = Tools(read=("copilot_readFile",), write=("edit",), has_unique_ids=True)

    def default_homes(self, environ: Mapping[str, str]) -> list[str]:
        return user_folders(VS_CODE_BUILDS, environ)

    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        # Nothing else in these folders is opened: the editor and its extensions keep secrets there.
        workspaces = scan.folder(os.path.join(home, "workspaceStorage"))[1].values()
        without_folder = os.path.join(home, "globalStorage", "emptyWindowChatSessions")
        for folder in (without_folder, *(os.path.join(workspace, _CHATS) for workspace in workspaces)):
            if files := scan.folder(folder, ".jsonl", ".json")[0]:
                workspace = workspace_file(folder)
                for name, stamp in files.items():
                    log = files.get(f"{name}l")
                    if not log or not log.size:
                        yield Source(stamp.path, (stamp, *workspace))

    def resume(self, request: ResumeRequest) -> Resume:
        return open_in_editor(editor_of(request.path), request, '"Chat: Show Chats" from the command palette')

    def start(self, prompt: str, extra_arguments: Sequence[str] = (), skip_permissions: bool = False) -> Command | None:
        return Command([VS_CODE.program, "chat", *extra_arguments, prompt])

    def read_access(self, path: str) -> Command:
        return Command([f"--add-file={path}"])


def workspace_file(chats_folder: str) -> tuple[Stamp, ...]:
    workspace, name = os.path.split(chats_folder)
    stamp = stamp_of(os.path.join(workspace, "workspace.json")) if name == _CHATS else None
    return (stamp,) if stamp else ()


AGENT = VSCode()
