"""Pi session files."""

from collections.abc import Iterator

from claude_find.demo.script import Session, Tool, stable_id
from claude_find.demo.timeline import ModelCall, Prompt
from claude_find.demo.writers.output import File, Record, json_lines, utc


def files(session: Session, steps: list[Prompt | ModelCall]) -> Iterator[File]:
    folder = f"-{session.directory.replace('/', '-')}--"
    name = f"{utc(steps[0].time, '%Y-%m-%dT%H-%M-%S-000Z')}_{session.id}.jsonl"
    yield File(f"sessions/{folder}/{name}", json_lines(_records(session, steps)))


def _records(session: Session, steps: list[Prompt | ModelCall]) -> Iterator[Record]:
    started = steps[0].time
    yield {"type": "session", "version": 3, "id": session.id, "timestamp": utc(started), "cwd": session.directory}
    entries: list[tuple[str, float, Record]] = [
        ("message", step.time, {"message": message | {"timestamp": int(step.time * 1000)}})
        for step in steps
        for message in _messages(step)
    ]
    if session.name:
        entries.append(("session_info", steps[-1].time, {"name": session.name}))
    previous = None
    for number, (kind, time, body) in enumerate(entries):
        entry_id = stable_id(session.id, "entry", number)[:8]
        yield {"type": kind, "id": entry_id, "parentId": previous, "timestamp": utc(time), **body}
        previous = entry_id


def _messages(step: Prompt | ModelCall) -> Iterator[Record]:
    if isinstance(step, Prompt):
        yield {"role": "user", "content": [_text(step.text)]}
    elif step.tool:
        call_id = f"call_{step.id}"
        name, arguments = _tool_call(step.tool)
        yield _assistant(step, {"type": "toolCall", "id": call_id, "name": name, "arguments": arguments})
        content = [_text(step.tool.result)]
        yield {"role": "toolResult", "toolCallId": call_id, "toolName": name, "content": content, "isError": False}
    else:
        yield _assistant(step, _text(step.text))


def _text(text: str) -> Record:
    return {"type": "text", "text": text}


def _assistant(call: ModelCall, block: Record) -> Record:
    return {
        "role": "assistant",
        "content": [block],
        "provider": "anthropic",
        "model": "claude-sonnet-5-6",
        "usage": {
            "input": call.input_tokens,
            "output": call.output_tokens,
            "cacheRead": call.cached_tokens,
            "cacheWrite": 0,
            "totalTokens": call.total_tokens,
        },
        "stopReason": "toolUse" if call.tool else "stop",
        "responseId": f"msg_{call.id}",
    }


def _tool_call(tool: Tool) -> tuple[str, Record]:
    if tool.run:
        return "bash", {"command": tool.run}
    if tool.write:
        return "write", {"path": tool.path, "content": tool.content}
    if tool.edit:
        return "edit", {"path": tool.path, "edits": [{"oldText": tool.old, "newText": tool.new}]}
    return "read", {"path": tool.path}
