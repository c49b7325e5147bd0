"""Factory Droid: `sessions/<slug>/<id>.jsonl`, with token totals in a settings file beside it."""

import os
from collections.abc import Iterator

from index.agents.base import Resume, ResumeRequest, SharedData, TerminalAgent, Unavailable
from index.transcripts.events import Event, ReadContext, Source, Stamp, Tools
from index.transcripts.files import Scan, folder_above, plain_name, stamp_of

_SETTINGS = ".settings.json"


class Droid(TerminalAgent):
    name = "droid"
    aliases = ("factory",)
    label = "Droid"
    program = "droid"
    resume_template = "--resume {id}"
    fork_template = "--fork {id}"
    home_variable = "FACTORY_HOME_OVERRIDE"
    usual_home = ".factory"
    variable_moves_parent = True
    can_be_copied = True
    tools = Tools(
        read=("Read",),
        output_folder="tool-outputs",
        write=("Create", "Edit", "MultiEdit"),
        patch=("ApplyPatch",),
        subagent=("Task", "TaskOutput"),
    )
    skip_permissions_flags = ("--auto", "--skip-permissions-unsafe")
    skip_permissions_values = ("high",)
    prompt_flags = ()

    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        for stamp in scan.tree(os.path.join(home, "sessions"), ".jsonl"):
            yield _source(stamp)

    def read(self, source: Source, context: ReadContext) -> Iterator[Event]:
        from index.agents.droid.parser import read_session

        return read_session(source, context)

    def source_at(self, path: str) -> tuple[str, Source] | None:
        from index.agents.droid.parser import is_session

        if (stamp := stamp_of(path)) and is_session(stamp.path):
            return folder_above(path, "sessions"), _source(stamp)
        return None

    def resume(self, request: ResumeRequest) -> Resume:
        if request.home and os.path.basename(request.home) != self.usual_home:
            return Unavailable(f"Droid only reads a home named {self.usual_home}")
        return super().resume(request)


def _source(transcript: Stamp) -> Source:
    name = plain_name(transcript.path).removesuffix(".jsonl") + _SETTINGS
    settings = stamp_of(os.path.join(os.path.dirname(transcript.path), name))
    return Source(transcript.path, (transcript, settings) if settings else (transcript,))


AGENT = Droid()
