"""Separates the person's words from what Codex's app and editor extension put around them."""

import html
import re
from collections.abc import Iterator

from index.transcripts.fields import between, json_or_text, string_at, without_blocks
from index.transcripts.side_files import saved_text

_INJECTED_TAGS = (
    *("environment_context", "user_instructions", "system_instruction", "system-instruction", "system-reminder"),
    *("ide_context", "in-app-browser-context", "recommended_plugins", "skill", "subagent_notification"),
    *("turn_aborted", "user_action"),
)
_VOICE = "<realtime_delegation>"
DELEGATION = "<codex_delegation>"
# A comment runs to the next one, or to the next section.
_COMMENT = r"(?ms)^Comment:[ \t]*\n?(.*?)(?=^## (?:User Comment|Comment|Requested annotation) \d|^# [^\n]*:$|\Z)"
_PASTE = r"(?m)^## (.*): (.*[/\\]attachments[/\\].*\.txt)$"


def is_injected(text: str) -> bool:
    wrapped = text.startswith("<") and text.endswith(">") and not text.startswith((_VOICE, DELEGATION))
    return wrapped or text.startswith(("# AGENTS.md instructions", "Warning: apply_patch was requested"))


def typed_text(text: str, rollout: str) -> str:
    """The request, followed by what was typed or pasted in the sections above it."""
    text = without_blocks(text, _INJECTED_TAGS)
    if text.startswith(_VOICE) and text.endswith("</realtime_delegation>"):
        return _spoken(text)
    if not text.startswith("#") or not (heading := re.search(r"(?m)^## My request(?: for Codex)?:", text)):
        return text
    request = text[heading.end() :]
    request = re.sub(r"(?m)^The next image (?:shows|is untrusted) .*", "", request)
    pieces = (request, *_typed_in_sections(text[: heading.start()], rollout))
    return "\n\n".join(filter(None, map(str.strip, pieces)))


def _typed_in_sections(sections: str, rollout: str) -> Iterator[str]:
    if comments := re.search(r"(?m)^# (?:Diff|Browser) comments:", sections):
        yield from re.findall(_COMMENT, sections[comments.end() :])
    annotations = json_or_text(between(sections, "<response-annotations>", "</response-annotations>"))
    for annotation in annotations if isinstance(annotations, list) else ():
        yield string_at(annotation, "annotation") or string_at(annotation, "comment")
    for start, path in re.findall(_PASTE, sections):
        yield saved_text(path, "attachments", rollout) or start.strip('"')


def _spoken(text: str) -> str:
    """When a call ends, the client sends the rest of its transcript with a request of its own."""
    if "<source>transcript_tail_flush</source>" not in text:
        return html.unescape(between(text, "<input>", "</input>"))
    dialogue = between(text, "<transcript_delta>", "</transcript_delta>")
    return html.unescape("\n".join(re.findall(r"(?m)^user: (.*)", dialogue)))


def goal_in_context(text: str) -> str:
    """The objective in the reminder that the client sends while a goal is active. Empty for any other text."""
    if not text.startswith(('<codex_internal_context source="goal"', "<goal_context>")):
        return ""
    found = re.search(r"(?s)<((?:untrusted_)?objective)>(.*?)</\1>", text)
    return html.unescape(found[2]) if found else ""


def review_command(prompt: str) -> str:
    """What the person asked for, from the instructions that the client wrote around it."""
    stock = re.match(
        r"Review the (?:code )?(changes against the base branch '.*?'|current code changes(?= \(staged)"
        r"|changes introduced by commit .*?(?=\. Provide prioritized))",
        prompt,
    )
    return f"/review {stock[1] if stock else prompt.strip()}"
