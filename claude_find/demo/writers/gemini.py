"""Gemini CLI chat logs."""

import hashlib
from collections.abc import Iterator

from claude_find.demo.script import Session, Tool
from claude_find.demo.timeline import ModelCall, Prompt
from claude_find.demo.writers.output import File, Record, json_lines, utc


def files(session: Session, steps: list[Prompt | ModelCall]) -> Iterator[File]:
    started = steps[0].time
    header: Record = {
        "sessionId": session.id,
        "projectHash": hashlib.sha256(session.directory.encode()).hexdigest(),
        "startTime": utc(started),
        "lastUpdated": utc(started),
        "kind": "main",
    }
    closing: Record = {"$set": {"lastUpdated": utc(steps[-1].time), "summary": session.title}}
    name = f"session-{utc(started, '%Y-%m-%dT%H-%M')}-{session.id[:8]}.jsonl"
    yield File(f"tmp/{session.project}/chats/{name}", json_lines([header, *map(_message, steps), closing]))
    yield File(f"tmp/{session.project}/.project_root", session.directory.encode())


def _message(step: Prompt | ModelCall) -> Record:
    message: Record = {"id": step.id, "timestamp": utc(step.time)}
    if isinstance(step, Prompt):
        return message | {"type": "user", "content": [{"text": step.text}]}
    tokens = {
        "input": step.input_tokens + step.cached_tokens,
        "output": step.output_tokens,
        "cached": step.cached_tokens,
        "thoughts": 0,
        "tool": 0,
        "total": step.total_tokens,
    }
    message |= {"type": "gemini", "content": step.text, "tokens": tokens, "model": "gemini-2.5-pro"}
    if step.tool:
        name, arguments = _tool_call(step.tool)
        call = {"id": f"{name}_{step.id}", "name": name}
        result = [{"functionResponse": {**call, "response": {"output": step.tool.result}}}]
        message["toolCalls"] = [{**call, "args": arguments, "result": result, "status": "success"}]
    return message


def _tool_call(tool: Tool) -> tuple[str, Record]:
    if tool.run:
        return "run_shell_command", {"command": tool.run}
    if tool.write:
        return "write_file", {"file_path": tool.path, "content": tool.content}
    if tool.edit:
        return "replace", {"file_path": tool.path, "old_string": tool.old, "new_string": tool.new}
    return "read_file", {"file_path": tool.path}
