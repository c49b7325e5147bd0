"""Writes small Claude Code transcripts."""

import json
import random
import re
import uuid
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
IDS = random.Random()
"""Seeded before each test: ids break ties in a ranking and can match a query, so they must not change between runs."""


def new_id():
    return str(uuid.UUID(int=IDS.getrandbits(128), version=4))


def _new_hex():
    return new_id().replace("-", "")


class Transcript:
    """Each call appends to the file and returns the transcript, so calls chain."""

    def __init__(self, home, directory="/work/shop", session_id=None, at=START, branch="main"):
        self.id = session_id or new_id()
        self.directory = str(directory)
        self.branch = branch
        self.time = at
        self.path = home / "projects" / re.sub(r"[^A-Za-z0-9]", "-", self.directory) / f"{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def line(self, kind, content, **fields):
        """One conversation record as bytes, not yet written."""
        self.time += timedelta(seconds=1)
        message = {"role": kind, "content": content}
        if kind == "assistant":
            usage = {"input_tokens": 10, "output_tokens": 5}
            message |= {"id": f"msg_{_new_hex()}", "model": "claude-test", "usage": usage}
        record = {
            "type": kind,
            "message": message,
            "uuid": new_id(),
            "timestamp": self.time.isoformat(),
            "cwd": self.directory,
            "sessionId": self.id,
            "gitBranch": self.branch,
        }
        return json.dumps(record | fields, separators=(",", ":")).encode() + b"\n"

    def raw(self, data):
        with self.path.open("ab") as file:
            file.write(data)
        return self

    def record(self, **fields):
        return self.raw(json.dumps(fields).encode() + b"\n")

    def user(self, content, **fields):
        return self.raw(self.line("user", content, **fields))

    def assistant(self, text, **fields):
        return self.raw(self.line("assistant", [{"type": "text", "text": text}], **fields))

    def turn(self, prompt, reply="Done."):
        return self.user(prompt).assistant(reply)

    def tool(self, name, arguments, output=""):
        call = f"toolu_{_new_hex()}"
        self.raw(self.line("assistant", [{"type": "tool_use", "id": call, "name": name, "input": arguments}]))
        return self.user([{"type": "tool_result", "tool_use_id": call, "content": output}])

    def write(self, path, content="text"):
        return self.tool("Write", {"file_path": str(path), "content": content})

    def edit(self, path, old, new, before=None, failed=False):
        """`before` is the client's record of the whole file."""
        call, arguments = f"toolu_{_new_hex()}", {"file_path": str(path), "old_string": old, "new_string": new}
        self.raw(self.line("assistant", [{"type": "tool_use", "id": call, "name": "Edit", "input": arguments}]))
        outcome = {"filePath": str(path), "oldString": old, "newString": new, "originalFile": before}
        result = {"type": "tool_result", "tool_use_id": call, "content": "", "is_error": failed}
        return self.user([result], toolUseResult="Refused" if failed else outcome)

    def named(self, name):
        return self.record(type="custom-title", customTitle=name)
