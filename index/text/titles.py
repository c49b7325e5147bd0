"""Titles for sessions whose agent made none."""

import re
from collections.abc import Iterator

from index.text.plain import one_line

TITLE_CHARS = 100
_LINES_CONSIDERED = 12
_TEMPLATE_LINES = 100
_SHORT_LINE_CHARS = 60
_MIN_WORDS = 4
_MIN_UNSPACED_CHARS = 6

_ROLE_PLAY = r"(?i)(you are|you're|your task|act as)\b"
# How an agent talks about itself and not about the work; or a table or JSON.
_FILLER = (
    r"(?i)(here('s| is| are)|let me|now (i|let)|i('ll| will|'m using| now have| have (a|all|enough|everything))"
    r'|welcome|all \w+ agents)\b|[|{"\[]'
)
_PLAN_REQUEST = r"(please )?(implement|execute|follow) (the following|this) plan"
_STOCK_LINE = (
    r"(?i)(context|summary|overview|background|plan|goal|task|instructions?|conversation|(user|assistant|human)\W*\d*"
    rf"|{_PLAN_REQUEST})\W*$"
)
# Front matter, comments, and opening tags, whose attributes may run over several lines.
_MARKUP_BLOCK = r"(?s)\A---\n[\w-]+:.*?\n---\n|<!--.*?-->|(?<![^\n])<[A-Za-z][\w-]*\s+[\w-]+=[^<>]*>"
_PLEASANTRY = r"(?i)^(?:(?:perfect|great|excellent|done|good|sure|okay|ok|all done|all set)\b\W+)+"


def candidate_titles(prompts: list[str], replies: list[str]) -> list[str]:
    """Possible titles, best first. There are several because the first may turn out to be a shared template's."""
    headlines = [line for prompt in prompts if (line := _headline(prompt))]
    answers = [line for reply in replies if (line := _reply_headline(reply))]
    candidates = [line for line in headlines[:1] if _is_descriptive(line) or _is_plain_request(line)]
    if headlines and headlines[0].startswith("/"):
        command = headlines[0] if len(headlines[0]) < _SHORT_LINE_CHARS else headlines[0].split()[0]
        candidates += [f"{command}: {answer}" for answer in answers]
    else:
        # After a real request, later prompts are mostly "commit and push"; after a greeting they are the request.
        follow_ups = [line for line in headlines[1:] if _is_descriptive(line)][:1]
        candidates += (answers + follow_ups) if candidates else (follow_ups + answers)
    # What sets one use of a template apart is filled in after its opening, or at its end.
    if len(candidates) < 2:
        later = [line for prompt in prompts[:1] for line in list(_content_lines(prompt))[1:] if _is_descriptive(line)]
        later = [line for line in later if not re.match(_FILLER, line)]
        candidates += later[:1] + later[-1:]
    return list(dict.fromkeys(one_line(title, TITLE_CHARS) for title in candidates or headlines[:1]))[:4]


def differing_line(prompt: str, others: list[str]) -> str:
    """The first line, of more than one word, that the other uses of a template lack. Numbers make no difference."""
    shared = {re.sub(r"\d", "", line) for other in others for line in _content_lines(other, _TEMPLATE_LINES)}
    own = (line for line in _content_lines(prompt, _TEMPLATE_LINES) if re.sub(r"\d", "", line) not in shared)
    requests = (line for line in own if _is_plain_request(line) and not re.match(_FILLER, line))
    return one_line(next(requests, ""), TITLE_CHARS)


def _is_descriptive(line: str) -> bool:
    if re.match(_ROLE_PLAY, line):
        return False
    words = re.findall(r"[^\W\d]{2,}", line.partition(" ")[2] if line.startswith("/") else line)
    return len(words) >= _MIN_WORDS or sum(ord(c) > 0x2E7F for c in line) >= _MIN_UNSPACED_CHARS


def _is_plain_request(line: str) -> bool:
    return len(line.split()) > 1 and not line.startswith("/") and not re.match(_ROLE_PLAY, line)


def _headline(prompt: str) -> str:
    lines = list(_content_lines(prompt))
    if not lines:
        return ""
    # "Look at this:" and "Two things." only announce what follows.
    announces = lines[0].endswith(":") or (len(lines[0].split()) < 3 and lines[0].endswith("."))
    line = f"{lines[0]} {lines[1]}" if lines[1:] and announces and len(lines[0]) < _SHORT_LINE_CHARS else lines[0]
    line = re.sub(r"(?i)^you(?: are|'re) (?:performing|doing|conducting) (?:an? )?", "", line)
    return re.sub(rf"(?i)^(?:(?:{_PLAN_REQUEST}|(implementation )?plan)(?:\s*[:—–]|\s+-)\s*)+", "", line)


def _reply_headline(reply: str) -> str:
    for line in _content_lines(reply):
        line = re.sub(r'^"\w+": ?"|",?$', "", line)  # A script may have asked for JSON.
        sentence = re.split(r"(?<=[a-z)`]{2}[.!])\s", re.sub(_PLEASANTRY, "", line), maxsplit=1)[0].rstrip(":.")
        if _is_descriptive(sentence) and not re.match(_FILLER, sentence):
            return sentence
    return ""


def _content_lines(text: str, most: int = _LINES_CONSIDERED) -> Iterator[str]:
    """The first lines, without markup, rules, tags and stock headings."""
    lines = dict.fromkeys(line for line in re.sub(_MARKUP_BLOCK, "", text[:4000]).splitlines() if line.strip())
    for line in list(lines)[:most]:
        if line.lstrip().startswith(("```", "---", "===")):
            continue
        line = re.sub(r"^\s*(?:</?[A-Za-z][^<>]*>\s*)+|</[A-Za-z][\w-]*>|\[Image #\d+\]|\*\*|`", "", line)
        line = re.sub(r"\[([^\[\]]+)\]\([^()\s]+\)", r"\1", line).replace("https://", "")
        line = re.sub(r"(?<!\S)[@~.]?(?:/[^\s/]+){2,}/(?=[^\s/]+/[^\s/]+)", "…/", line)
        line = one_line(re.sub(r"^\s*(?:#+|[>*•-])\s+", "", line))
        if re.search(r"\w", line) and not re.match(_STOCK_LINE, line):
            yield line
