"""Factory Droid: `sessions/<slug>/<id>.jsonl`, with token totals in a settings file beside it."""

import os
from collections.abc import Iterator

from index.agents.base import Resume, ResumeRequest, SharedData, TerminalAgent, Unavailable
from index.transcripts.events import Source, Tools
from index.transcripts.files import Scan, plain_name, stamp_of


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
            yield Source(stamp.path, (stamp, *filter(None, [stamp_of(settings_path(stamp.path))])))

    def resume(self, request: ResumeRequest) -> Resume:
        if request.home and os.path.basename(request.home) != self.usual_home:
            return Unavailable(f"Droid only reads a home named {self.usual_home}")
        return super().resume(request)


def settings_path(transcript: str) -> str:
    return os.path.join(os.path.dirname(transcript), plain_name(transcript).removesuffix(".jsonl") + ".settings.json")


AGENT = Droid()
