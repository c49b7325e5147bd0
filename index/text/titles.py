"""Titles for sessions whose agent made none."""

import ntpath
import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from index.text.plain import one_line
from index.text.terms import STOP_WORDS, stems_in

TITLE_CHARS = 100
_LINES_CONSIDERED = 12
_TEMPLATE_LINES = 100
_SHORT_LINE_CHARS = 75
_FILES_NAMED = 3
_SUBJECT_CHARS = 50
# A reply this long that opens with a heading is a report, and the heading names its subject.
_REPORT_CHARS = 1000
_HEADING_WITHIN_CHARS = 400
_DEFAULT_BRANCHES = ("main", "master", "develop", "dev", "trunk")
_ROUTINE_WORDS = frozenset(
    """address ahead branch branches change changes check ci code comment comments commit conflicts continue create
    current delete diff done draft everything failing failures feedback finish fix go good great keep let lint look
    looks main make master merge merged new next now ok okay open please pr proceed pull push rebase remaining request
    resolve review run see ship sounds take task tasks test tests thank thanks time until up update whats work
    workspace yes""".split()  # noqa: SIM905
)
_MIN_WORDS = 4
_MIN_UNSPACED_CHARS = 6

# A version, an issue or a branch.
_REFERENCE = r"\d\.\d|#\d|\w-\w+-\w"
_ROLE_PLAY = r"(?i)(you are|you're|your (primary )?(task|role|job|expertise)|act as)\b"
# How an agent talks about itself and not about the work; or a table or JSON.
_FILLER = (
    r"(?i)(here('s| is| are)|let me|now (i|let)|i('ll| will|'m using| now have| have (a|all|enough|everything))"
    r"|welcome|hi|hello|hey|ready|please (select|choose)|(what|which|how) .*(you|help)|all (\w+ )?(agents|tests)"
    r"|all\b[^.]* (pass|passes|met|verified|done|addressed)|everything is"
    r'|no (actionable|issues|findings)|fetching|loading|reading|starting|using)\b|[|{"\[]'
)
_GREETING = (
    r"(?i)(hi|hello|hey|hiya|yo|good (morning|afternoon|evening)|test(ing)?|ping|你好|こんにちは|안녕하세요)( \w+)?\W*"
)
_LONG_PATH = r"(?<!\S)(?=\S{32})(?:[@~/.]|[\w-]+/(?=\S*\.\w))\S*/\S+"
_PLAN_REQUEST = r"(please )?(implement|execute|follow) (the following|this) plan"
_STOCK_LINE = (
    r"(?i)(context|summary|overview|background|plan|goal|task|instructions?|conversation|(user|assistant|human)\W*\d*"
    rf"|{_PLAN_REQUEST})\W*$"
)
# Front matter, comments, and opening tags, whose attributes may run over several lines.
_MARKUP_BLOCK = r"(?s)\A---\n[\w-]+:.*?\n---\n|<!--.*?-->|(?<![^\n])<[A-Za-z][\w-]*\s+[\w-]+=[^<>]*>"
_PLEASANTRY = r"(?i)^(?:(?:perfect|great|excellent|done|good|sure|okay|ok|all done|all set)\b\W+)+"


class Opening(Struct):
    """What a session's title is made from."""

    prompts: list[str]
    """The first few."""
    first_reply: str
    outcome: str
    """The last reply of the first turn."""
    began_with_work: bool
    """The first turn wrote a file."""
    files: list[str]
    branch: str | None


def candidate_titles(session: Opening) -> list[str]:
    """Possible titles, best first. There are several because the first may turn out to be a shared template's."""
    prompts = session.prompts
    headlines = [line for prompt in prompts if (line := _headline(prompt))]
    answers = [line for reply in (session.outcome, session.first_reply) if (line := _reply_headline(reply))]
    request = "".join(headlines[:1])
    follow_ups = [line for line in headlines[1:] if _is_descriptive(line) and not _is_routine(line)][:1]
    files = _file_names(session.files)
    subject = files if session.branch in _DEFAULT_BRANCHES else session.branch or files
    if request.startswith("/") and not _is_descriptive(request):
        candidates = _command_titles(request, session, follow_ups, subject)
        candidates += [f"{request}: {answer}" for answer in answers]
    elif request.startswith("/"):
        others = [_with_subject(request, files)] if files else [f"{request.split()[0]}: {line}" for line in answers]
        candidates = [request, *others, _with_subject(request, subject)]
    elif _is_descriptive(request) or _is_plain_request(request):
        # After a real request, later prompts are mostly "commit and push"; after a greeting they are the request.
        candidates = [_with_subject(request, subject) if _is_routine(request) else request, *answers, *follow_ups]
    else:
        # After "You are …", a heading names the task.
        headings = re.findall(r"(?m)^# .+", prompts[0]) if re.match(_ROLE_PLAY, request) else []
        candidates = [line for line in map(_headline, headings[:1]) if _is_descriptive(line)] + follow_ups + answers
    # What sets one use of a template apart is filled in after its opening, or at its end.
    if len(candidates) < 2:
        later = [line for prompt in prompts[:1] for line in list(_content_lines(prompt))[1:] if _is_descriptive(line)]
        later = [line for line in later if not re.match(_FILLER, line)]
        candidates += later[:1] + later[-1:]
    return list(dict.fromkeys(one_line(title, TITLE_CHARS) for title in candidates or headlines[:1]))[:4]


def is_about_follow_up(generated_title: str, prompts: list[str]) -> bool:
    """A client skips slash commands when it makes a title, even one that came with the session's request."""
    if not prompts[0].startswith("/") or not _is_descriptive(_headline(prompts[0])):
        return False
    title = set(stems_in(generated_title))
    in_opening, *in_others = [len(title.intersection(stems_in(prompt))) for prompt in prompts]
    return bool(in_others) and (in_opening == 0 or in_opening < max(in_others))


def is_about_greeting(title: str, prompts: list[str]) -> bool:
    """A client makes its title from the first prompt, even if the request only came with the next."""
    first = _headline(prompts[0])
    if not prompts[1:] or first.startswith("/") or _is_descriptive(first) or _is_plain_request(first):
        return False
    is_about_request = set(stems_in(title)).intersection(stems_in("\n".join(prompts[1:])))
    return title == first or bool(re.fullmatch(_GREETING, first) and not is_about_request)


def _command_titles(command: str, session: Opening, follow_ups: list[str], subject: str) -> list[str]:
    """For a command that came without a request. If it only greeted the person, the request is the next prompt."""
    outcome = session.outcome
    is_report = len(outcome) > _REPORT_CHARS
    heading = re.search(r"(?m)^#{1,2} .+", outcome[:_HEADING_WITHIN_CHARS]) if is_report else None
    topic = _reply_headline(heading[0] if heading else outcome)
    is_specific = heading or ((is_report or session.began_with_work) and re.search(_REFERENCE, topic))
    titles = [f"{command}: {topic}"] if topic and is_specific else []
    if not session.began_with_work:
        titles += [line if line.startswith("/") else f"{command}: {line}" for line in follow_ups]
    return [*titles, _with_subject(command, subject)] if subject else titles


def _file_names(paths: list[str]) -> str:
    """As many of the first as fit."""
    names = list(dict.fromkeys(map(ntpath.basename, paths)))[:_FILES_NAMED]
    while names[1:] and len(", ".join(names)) > _SUBJECT_CHARS:
        names.pop()
    return ", ".join(names)


def _with_subject(request: str, subject: str) -> str:
    if not subject:
        return request
    subject = one_line(subject, _SUBJECT_CHARS)
    return f"{one_line(request, TITLE_CHARS - len(subject) - 3)} ({subject})"


def _is_routine(line: str) -> bool:
    """Whether it could be said in any session, as "commit and push" or "can you review the changes"."""
    return set(re.findall(r"\w+", line.lower())) - STOP_WORDS <= _ROUTINE_WORDS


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
    is_stock = line.startswith("/") or re.match(_ROLE_PLAY, line) or re.fullmatch(_GREETING, line)
    return len(line.split()) > 1 and not is_stock and bool(re.search(r"[^\W\d]", line))


def _headline(prompt: str) -> str:
    lines = list(islice(_content_lines(prompt), 2))
    if not lines:
        return ""
    # "Look at this:" and "Two things." only announce what follows.
    announces = lines[0].endswith((":", " at", " in")) or (len(lines[0].split()) < 3 and lines[0].endswith("."))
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
        line = re.sub(r"(?<!\S)github\.com/|#(?:issue|discussion)[\w-]+|[▐▛█▜▌]{3,}.*", "", line)
        line = re.sub(_LONG_PATH, _end_of_path, line) if "/" in line else line
        line = one_line(re.sub(r"^\s*(?:#+|[>*•-])\s+", "", line))
        if re.search(r"\w", line) and not re.match(_STOCK_LINE, line):
            yield line


def _end_of_path(path: re.Match[str]) -> str:
    """It says most, without a date before it. A page or an index is known by its folder."""
    *folders, name = path[0].rstrip("/").split("/")
    if len(folders) < 2:
        return path[0]
    if name.partition(".")[0] in ("page", "index", "route", "main", "layout"):
        name = f"{folders[-1]}/{name}"
    return "…/" + re.sub(r"^\d{4}-\d\d-\d\d[-_](?=\w)", "", name)
