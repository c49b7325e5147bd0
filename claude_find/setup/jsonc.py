"""Edits JSON, with or without comments, by splicing its text, so that all the rest stays as it was written.

`keys` is the way from the top-level object to a member, as in `("mcpServers", "claude-find")`.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from index.text.jsonc import STRING_OR_COMMENT, blank_comments

_NEXT_TOKEN = re.compile(r"[^\s,:]")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


def parse(text: str) -> object:
    return json.loads(blank_comments(text))


def put(text: str, keys: tuple[str, ...], value: object) -> str:
    """Sets a member of an object that exists."""
    code = blank_comments(text)
    parent = _locate(code, keys[:-1])
    members = list(_members(code, parent))
    if existing := [member for member in members if member.key == keys[-1]]:
        return text[: existing[-1].value_start] + _on_one_line(value) + text[existing[-1].end :]
    # After any comment that follows the last member, which would otherwise seem to speak of the new one.
    end = len(text[: parent.end - 1].rstrip())
    addition = _laid_out(text, code, parent, keys, value)
    if not members:
        return text[:end] + addition + text[end:]
    comma = members[-1].end
    return text[:comma] + "," + text[comma:end] + addition + text[end:]


def delete(text: str, keys: tuple[str, ...]) -> str:
    """Takes a member out. Comments stay, even those inside it."""
    code = blank_comments(text)
    member = _locate(code, keys)
    before, after = text[: member.start], text[member.end :]
    code_before, code_after = code[: member.start].rstrip(), code[member.end :].lstrip()
    if code_after.startswith(","):
        after = _without(after, len(after) - len(code_after))
    elif code_before.endswith(","):
        before = _without(before, len(code_before) - 1)
    gap = before[len(before.rstrip()) :]
    comments = list(filter(None, re.findall(STRING_OR_COMMENT, text[member.start : member.end])))
    before = before.rstrip() + "".join((gap if "\n" in gap else newline_of(text)) + comment for comment in comments)
    nothing_before = code_before.endswith("{") and len(before) == len(code_before)
    if nothing_before and after.lstrip().startswith("}"):
        return before + after.lstrip()
    # A line comment must not swallow what now follows it.
    if (comments or "\n" in gap) and not after.lstrip(" \t").startswith(("\r", "\n")):
        return before + newline_of(text) + after
    return before + after


def source(text: str, keys: tuple[str, ...]) -> str:
    """A member's value as it is written."""
    member = _locate(blank_comments(text), keys)
    return text[member.value_start : member.end]


def _locate(code: str, keys: tuple[str, ...]) -> _Member:
    start = _next_token(code, 0)
    found = _Member("", start, start, len(code.rstrip()))
    for key in keys:
        # Of repeated keys, parsers take the last.
        found = {member.key: member for member in _members(code, found)}[key]
    return found


def _members(code: str, parent: _Member) -> Iterator[_Member]:
    start = _next_token(code, parent.value_start + 1)
    while code[start] != "}":
        key, key_end = _DECODER.raw_decode(code, start)
        value_start = _next_token(code, key_end)
        _, end = _DECODER.raw_decode(code, value_start)
        yield _Member(key, start, value_start, end)
        start = _next_token(code, end)


def _next_token(code: str, position: int) -> int:
    match = _NEXT_TOKEN.search(code, position)
    return match.start() if match else len(code)


def _laid_out(text: str, code: str, parent: _Member, keys: tuple[str, ...], value: object) -> str:
    """A new last member of `parent`, indented like the rest of the file."""
    inside = code[parent.value_start + 1 : parent.end - 1]
    on_one_line = "\n" not in inside
    if on_one_line and (inside.strip() or (len(keys) > 1 and "\n" not in code.strip())):
        return _on_one_line({keys[-1]: value})[1:-1]
    first_indent = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    unit = first_indent[1] if first_indent else "  "
    *lines, _ = json.dumps({keys[-1]: value}, indent=unit, ensure_ascii=False).split("\n")[1:]
    if on_one_line:
        lines.append("")  # for the parent's closing brace
    return "".join(newline_of(text) + unit * (len(keys) - 1) + line for line in lines)


def _on_one_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _without(text: str, position: int) -> str:
    return text[:position] + text[position + 1 :]
