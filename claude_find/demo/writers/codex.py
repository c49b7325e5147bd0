"""Codex CLI rollouts."""

import json
from collections.abc import Iterator

from claude_find.demo.script import Session, Tool
from claude_find.demo.timeline import ModelCall, Prompt
from claude_find.demo.writers.output import File, Record, json_lines, utc

_MODEL = "gpt-5.2-codex"


def files(session: Session, steps: list[Prompt | ModelCall]) -> Iterator[File]:
    started = steps[0].time
    entries = [(started, "session_meta", _header(session, started))]
    entries += [(step.time, kind, payload) for step in steps for kind, payload in _entries(session, step)]
    rollout = json_lines(
        {"timestamp": utc(time), "ordinal": ordinal, "type": kind, "payload": payload}
        for ordinal, (time, kind, payload) in enumerate(entries)
    )
    yield File(utc(started, f"sessions/%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S-{session.id}.jsonl"), rollout)
    if name := session.name or session.title:
        naming: Record = {"id": session.id, "thread_name": name, "updated_at": utc(started)}
        yield File("session_index.jsonl", json_lines([naming]), append=True)


def _header(session: Session, started: float) -> Record:
    return {
        "session_id": session.id,
        "id": session.id,
        "timestamp": utc(started),
        "cwd": session.directory,
        "originator": "codex-tui",
        "cli_version": "0.177.3",
        "source": "vscode",
        "thread_source": "user",
        "history_mode": "paginated",
        "git": {"branch": session.branch},
    }


def _entries(session: Session, step: Prompt | ModelCall) -> Iterator[tuple[str, Record]]:
    if isinstance(step, Prompt):
        yield "turn_context", {"cwd": session.directory, "model": _MODEL}
        yield "response_item", _message("user", "input_text", step.text)
        yield "event_msg", _completed(step, "UserMessage", "text")
        return
    if step.tool:
        for item in _tool_items(step.tool, f"call_{step.id}"):
            yield "response_item", item
    else:
        yield "event_msg", _completed(step, "AgentMessage", "Text")
        yield "response_item", _message("assistant", "output_text", step.text)
    yield "token_usage_record", _usage(step)


def _message(role: str, part_type: str, text: str) -> Record:
    return {"type": "message", "role": role, "content": [{"type": part_type, "text": text}]}


def _completed(step: Prompt | ModelCall, item_type: str, part_type: str) -> Record:
    item = {"type": item_type, "id": step.id, "content": [{"type": part_type, "text": step.text}]}
    return {"type": "item_completed", "thread_id": step.session_id, "item": item}


def _usage(call: ModelCall) -> Record:
    usage = {
        "input_tokens": call.input_tokens + call.cached_tokens,
        "cached_input_tokens": call.cached_tokens,
        "output_tokens": call.output_tokens,
        "total_tokens": call.total_tokens,
    }
    return {"thread_id": call.session_id, "response_id": f"resp_{call.id}", "model": _MODEL, "usage": usage}


def _tool_items(tool: Tool, call_id: str) -> Iterator[Record]:
    if tool.write or tool.edit:
        yield {"type": "custom_tool_call", "name": "apply_patch", "input": _patch(tool), "call_id": call_id}
        yield {"type": "custom_tool_call_output", "call_id": call_id, "output": tool.result}
    else:
        arguments = json.dumps({"cmd": tool.run or f"cat {tool.read}"})
        yield {"type": "function_call", "name": "exec_command", "arguments": arguments, "call_id": call_id}
        yield {"type": "function_call_output", "call_id": call_id, "output": tool.result}


def _patch(tool: Tool) -> str:
    heading = f"*** Add File: {tool.path}" if tool.write else f"*** Update File: {tool.path}\n@@"
    removed = [f"-{line}" for line in tool.old.splitlines()]
    added = [f"+{line}" for line in (tool.content or tool.new).splitlines()]
    return "\n".join(["*** Begin Patch", heading, *removed, *added, "*** End Patch"])
