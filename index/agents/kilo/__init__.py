"""Kilo 7 and later: a fork of OpenCode, with the same database. Earlier versions kept task folders, as Cline does."""

import os
from collections.abc import Iterator

from index.agents.opencode import OpenCode
from index.transcripts.events import Event, ReadContext, Source


class Kilo(OpenCode):
    name = "kilo"
    aliases = ("kilocode",)
    label = "Kilo"
    program = "kilo"
    usual_home = os.path.join(".local", "share", "kilo")
    database_variable = "KILO_DB"
    caller_variables = ("KILO_PID",)

    def read(self, source: Source, context: ReadContext) -> Iterator[Event]:
        yield from super().read(source, context)
        # Nothing marks a title as chosen by the person.
        thread = context.thread
        thread.name, thread.generated_title = None, thread.name or thread.generated_title

    def source_at(self, path: str) -> tuple[str, Source] | None:
        """Nothing in a session's file tells it from OpenCode's, which reads it."""
        return None


AGENT = Kilo()
