"""Claude Code transcripts. Keys are in the client's order, which readers may use as a shortcut."""

import re
from collections.abc import Iterator

from claude_find.demo.script import Session, Tool, stable_id
from claude_find.demo.timeline import ModelCall, Prompt
from claude_find.demo.writers.output import File, Record, json_lines, utc


def files(session: Session, steps: list[Prompt | ModelCall]) -> Iterator[File]:
    slug = re.sub("[^A-Za-z0-9]", "-", session.directory)
    yield File(f"projects/{slug}/{session.id}.jsonl", json_lines([*_conversation(session, steps), *_titles(session)]))
    # With the default of 30 days, most of this history would be overdue for deletion.
    yield File("settings.json", json_lines([{"cleanupPeriodDays": 365}]))


def _titles(session: Session) -> Iterator[Record]:
    if session.title:
        yield {"type": "ai-title", "aiTitle": session.title, "sessionId": session.id}
    if session.name:
        yield {"type": "custom-title", "customTitle": session.name, "sessionId": session.id}


def _conversation(session: Session, steps: list[Prompt | ModelCall]) -> Iterator[Record]:
    previous = None
    for step in steps:
        for number, body in enumerate(_bodies(session, step)):
            uuid = stable_id(step.id, number)
            record: Record = {
                "parentUuid": previous,
                "isSidechain": False,
                **body,
                "uuid": uuid,
                "timestamp": utc(step.time),
                "userType": "external",
                "entrypoint": "cli",
                "cwd": session.directory,
                "sessionId": session.id,
                "version": "2.1.358",
                "gitBranch": session.branch,
            }
            if step.session_id != session.id:
                record["forkedFrom"] = {"sessionId": step.session_id, "messageUuid": uuid}
            yield record
            previous = uuid


def _bodies(session: Session, step: Prompt | ModelCall) -> Iterator[Record]:
    if isinstance(step, Prompt):
        yield {**_user(step.text), "origin": {"kind": "human"}, "promptSource": "typed"}
    elif step.tool:
        call_id = f"toolu_{step.id.replace('-', '')}"
        name, arguments = _tool_call(session, step.tool)
        yield _assistant(step, {"type": "tool_use", "id": call_id, "name": name, "input": arguments})
        yield _user([{"tool_use_id": call_id, "type": "tool_result", "content": step.tool.result}])
    else:
        yield _assistant(step, {"type": "text", "text": step.text})


def _user(content: str | list[Record]) -> Record:
    return {"type": "user", "message": {"role": "user", "content": content}}


def _assistant(call: ModelCall, block: Record) -> Record:
    message = {
        "model": "claude-opus-5-6",
        "id": f"msg_{call.id.replace('-', '')}",
        "type": "message",
        "role": "assistant",
        "content": [block],
        "stop_reason": "tool_use" if call.tool else "end_turn",
        "usage": {
            "input_tokens": call.input_tokens,
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": call.cached_tokens,
            "output_tokens": call.output_tokens,
        },
    }
    return {"message": message, "type": "assistant"}


def _tool_call(session: Session, tool: Tool) -> tuple[str, Record]:
    if tool.run:
        return "Bash", {"command": tool.run}
    path = session.absolute(tool.path)
    if tool.write:
        return "Write", {"file_path": path, "content": tool.content}
    if tool.edit:
        return "Edit", {"file_path": path, "old_string": tool.old, "new_string": tool.new}
    return "Read", {"file_path": path}
