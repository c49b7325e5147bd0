"""Claude Code: `projects/<slug>/<id>.jsonl`, with subagents and the chosen name in a folder beside each file."""

import os
import re
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from index.agents.base import (
    Caller,
    Command,
    McpConfig,
    Resume,
    ResumeRequest,
    SharedData,
    TerminalAgent,
    WorktreeFolder,
    is_running,
    mentions_reply,
)
from index.agents.claude import desktop
from index.agents.prompt_log import PromptLog
from index.transcripts.events import Source, Stamp, Tools
from index.transcripts.files import Scan, plain_name
from index.transcripts.json_lines import first_records, read_side_file

_DEFAULT_RETENTION_DAYS = 30
LONGEST_SLUG = 200
# Set for the processes that the client starts. Older versions set only the last.
_CHILD_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CLAUDE_PID", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT")
NAME_FILE = "custom-title.json"
_WRITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")


class Claude(TerminalAgent):
    name = "claude"
    label = "Claude Code"
    program = "claude"
    resume_template = "--resume {id}"
    fork_template = "--resume {id} --fork-session"
    home_variable = "CLAUDE_CONFIG_DIR"
    usual_home = ".claude"
    aliases = ("claude-code",)
    tools = Tools(
        read=("Read",),
        output_folder="tool-results",
        takes_line_end=True,
        write=_WRITING_TOOLS,
        subagent=("Agent", "Task", "TaskOutput"),
        quiet=(*_WRITING_TOOLS, "TodoWrite", "TaskUpdate", "Skill", "ToolSearch", "EnterPlanMode"),
        has_unique_ids=True,
    )
    skip_permissions_flags = ("--dangerously-skip-permissions", "bypassPermissions")
    prompt_flags = ("--",)
    prompt_log = PromptLog(f"{__name__}.history", lambda path: plain_name(path).removesuffix(".jsonl"), "paste-cache")
    own_files = (".claude.json",)  # For the usual home it is outside, and so is not in a copy.
    worktrees = WorktreeFolder("/.claude/worktrees/", "inside repository")
    retention_setting = '"cleanupPeriodDays": 3650 in its settings.json'

    def shared_files(self, home: str) -> list[str]:
        return [stamp.path for stamp in desktop.code_tab_records()]

    def read_shared_file(self, path: str, shared: SharedData) -> None:
        desktop.read_code_tab_record(path, shared.details)

    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        _, projects = scan.folder(os.path.join(home, "projects"))
        for project in projects.values():
            transcripts, folders = scan.folder(project, ".jsonl")
            name_files: dict[str, tuple[Stamp, ...]] = {}
            for session_id, folder in folders.items():
                files, subfolders = scan.folder(folder, NAME_FILE)
                name_files[f"{session_id}.jsonl"] = tuple(files.values())
                if "subagents" in subfolders:
                    for stamp in scan.tree(subfolders["subagents"], ".jsonl"):
                        yield Source(stamp.path, (stamp,))
            for name, stamp in transcripts.items():
                yield Source(stamp.path, (stamp, *name_files.get(name, ())), detail=shared.details.get(name, ""))

    def home_of(self, transcript: str) -> str:
        return transcript.rpartition(f"{os.sep}projects{os.sep}")[0] or self.default_home(os.environ)

    def has_unknown_format(self, source: Source) -> bool:
        """The client leaves many files with only bookkeeping, such as a title or a workflow's journal."""
        from index.agents.claude.parser import Record

        records = first_records(source.path, Record, 200)
        if plain_name(source.path) == "journal.jsonl" or any(r.message and r.message.content for r in records):
            return False
        return mentions_reply(source.path) if any(r.type for r in records) else super().has_unknown_format(source)

    def resume_arguments(self, session_id: str, path: str, fork: bool) -> list[str]:
        # An id is only looked for under `projects/`; a transcript that is elsewhere, or renamed, is opened by its path.
        in_home = os.path.basename(os.path.dirname(os.path.dirname(path))) == "projects"
        by_id = in_home and os.path.basename(path) == f"{session_id}.jsonl"
        return super().resume_arguments(session_id if by_id else path, path, fork)

    def resume(self, request: ResumeRequest) -> Resume:
        """Given an id that several files have, the client may open the wrong one, or none."""
        return super().resume(replace(request, session_id=request.path) if request.has_twin else request)

    def read_access(self, path: str) -> Command:
        return Command([f"--allowedTools=Read(/{path})"])

    def caller(self, environ: Mapping[str, str]) -> Caller | None:
        if not environ.get("CLAUDECODE"):
            return None
        # An MCP server's variable is stale after /clear; the file of the process that started it is not.
        process = environ.get("CLAUDE_PID") or os.getppid()
        parent = read_side_file(os.path.join(self.default_home(environ), "sessions", f"{process}.json"), SideFile)
        # The IDE extensions set CLAUDECODE in the person's own terminal too.
        if not parent.sessionId and not any(map(environ.get, _CHILD_VARIABLES)):
            return None
        from_variable = environ.get("CLAUDE_CODE_SESSION_ID")
        return Caller(
            self.name, from_variable if from_variable and "CLAUDE_PID" in environ else parent.sessionId or from_variable
        )

    def live_sessions(self, home: str) -> set[str]:
        files, _ = Scan().folder(os.path.join(home, "sessions"), ".json")
        processes = (read_side_file(stamp.path, SideFile) for stamp in files.values())
        # Resuming a background session attaches to it.
        return {process.sessionId for process in processes if process.kind != "bg" and is_running(process.pid)}

    def retention_days(self, home: str, in_desktop_app: bool = False) -> float | None:
        settings = read_side_file(os.path.join(home, "settings.json"), SideFile)
        days, in_app = settings.cleanupPeriodDays or _DEFAULT_RETENTION_DAYS, settings.desktopSessionCleanupPeriodDays
        return (max(days, in_app) if in_app else None) if in_desktop_app else days

    def companions(self, source: Source) -> list[str]:
        return [session_folder(source.path)]

    def place_for_copy(self, names: list[str], home: str, directory: str | None) -> list[str]:
        return [names[0], project_slug(directory), *names[2:]] if directory else names

    def mcp_config(self, home: str) -> McpConfig:
        # The file is beside the usual home, but inside one that the variable names.
        is_implied = not os.environ.get("CLAUDE_CONFIG_DIR") and self.is_default_home(home, {})
        folder = os.path.expanduser("~") if is_implied else home
        return McpConfig(os.path.join(folder, ".claude.json"), "json", {"type": "stdio"})


def project_slug(directory: str) -> str:
    """The client's name for a directory's folder. It counts in UTF-16 units, and ends a long name with a hash."""
    units = memoryview(directory.encode("utf-16", "replace")).cast("H")[1:]
    slug = re.sub(r"[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(slug) <= LONGEST_SLUG:
        return slug
    number = 0
    for unit in units:
        number = (number * 31 + unit) % 2**32
    number, digits = min(number, 2**32 - number), ""
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{slug[:LONGEST_SLUG]}-{digits}"


class SideFile(Struct):
    """The fields wanted from the name file, a running process's file and the settings."""

    customTitle: str = ""
    by: str = ""
    kind: str = ""
    pid: int = 0
    sessionId: str = ""
    cleanupPeriodDays: float = 0
    desktopSessionCleanupPeriodDays: float = 0


def session_folder(path: str) -> str:
    return os.path.join(os.path.dirname(path), plain_name(path).removesuffix(".jsonl"))


AGENT = Claude()
