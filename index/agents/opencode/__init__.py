"""OpenCode: all sessions in one SQLite database. Older clients wrote a file for each session, message and part."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

import msgspec

from index.agents.base import Caller, Command, SharedData, TerminalAgent
from index.transcripts.events import UNKNOWN_FORMAT, Source, Stamp, Tools
from index.transcripts.files import Scan, names_in, plain_name, with_log


class OpenCode(TerminalAgent):
    name = "opencode"
    label = "OpenCode"
    parser = f"{__name__}.storage"
    transcript_folders = ("storage",)
    program = "opencode"
    resume_template = "--session {id}"
    fork_template = "--session {id} --fork"
    home_variable: str = "XDG_DATA_HOME"
    usual_home = os.path.join(".local", "share", "opencode")
    variable_moves_parent = True
    database_variable = "OPENCODE_DB"
    tools = Tools(
        read=("read",),
        output_folder="tool-output",
        write=("write", "edit", "multiedit"),
        patch=("apply_patch", "patch"),
        subagent=("task", "subagent"),
        question="question",
        answer=r'"="(.*?)"(?=, "|\. You can now)',
    )
    skip_permissions_flags = ("--auto", "--yolo")
    # It opens the session from anywhere, but works in the recorded folder, and sends nothing if that is gone.
    resumes_anywhere = False
    prompt_flags = ("--prompt",)
    caller_variables = ("OPENCODE",)
    id_characters = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

    def home_environment(self, home: str) -> dict[str, str]:
        data, name = os.path.split(os.path.abspath(home))
        variables = {self.home_variable: data} if name == self.name else {}
        # Only the database can be pointed at in a folder of another name, and an inherited setting would win.
        if not variables or os.environ.get(self.database_variable):
            variables[self.database_variable] = self._chosen_database(home) or os.path.join(
                data, name, f"{self.name}.db"
            )
        return variables

    def shared_files(self, home: str) -> list[str]:
        if chosen := self._chosen_database(home):
            return with_log(chosen)
        # A build that is not a release adds its channel to the name.
        return [file for name in names_in(home, self.name, ".db") for file in with_log(os.path.join(home, name))]

    def read_shared_file(self, path: str, shared: SharedData) -> None:
        from index.agents.opencode.storage import session_versions, unknown_tables

        shared.sources += [Source(path, (), key, version) for key, version in session_versions(path).items()]
        if tables := unknown_tables(path):
            shared.problems[path] = f"its table {tables[0]} is in {UNKNOWN_FORMAT}"

    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        yield from shared.sources
        in_database = {f"{source.key}.json" for source in shared.sources}
        storage = os.path.join(home, "storage")
        for stamp in scan.tree(os.path.join(storage, "session"), ".json"):
            if plain_name(stamp.path) not in in_database:
                yield _stored_source(storage, stamp)

    def read_access(self, path: str) -> Command:
        rule = {"external_directory": {f"{os.path.dirname(path)}/*": "allow"}}
        return Command([], {f"{self.name.upper()}_PERMISSION": msgspec.json.encode(rule).decode()})

    def caller(self, environ: Mapping[str, str]) -> Caller | None:
        # Kilo, a fork, sets OpenCode's variable besides its own.
        is_in_kilo = self.name == "opencode" and environ.get("KILO_PID")
        return None if is_in_kilo else super().caller(environ)

    def _chosen_database(self, home: str) -> str | None:
        chosen = os.environ.get(self.database_variable)
        return os.path.join(home, chosen) if chosen and self.is_default_home(home, os.environ) else None


def messages_folder(storage: str, session_file: str) -> str:
    return os.path.join(storage, "message", plain_name(session_file).removesuffix(".json"))


def _stored_source(storage: str, session_file: Stamp) -> Source:
    """A session has thousands of files, too many to look at on every search. Its messages' folder stands for them."""
    version = ""
    with suppress(OSError):
        version = str(os.stat(messages_folder(storage, session_file.path)).st_mtime_ns)
    return Source(session_file.path, (session_file,), detail=version)


AGENT = OpenCode()
