"""A conversation as one page that needs nothing else, runs nothing and requests nothing."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from itertools import groupby

from markdown_it.token import Token

from claude_find.show.diffs import line_look
from claude_find.show.layout import Speech, heading, sections, tool_label
from claude_find.show.markdown import parse, parser
from claude_find.show.messages import Selection, Shown
from claude_find.term.formats import counted
from index.library import Session
from index.text.plain import one_line, plain

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<header>
<h1 dir="auto">{title}</h1>
<dl>{facts}</dl>
</header>
{outline}
<main>
{sections}
</main>
</body>
</html>
"""
_PREVIEW_CHARS = 140
_OUTLINE_CHARS = 90
_TOOLS_NAMED = 5
_HEADING_LEVELS_TAKEN = 2
_WITH_OWN_DIRECTION = ("paragraph_open", "heading_open", "bullet_list_open", "ordered_list_open", "blockquote_open")


def to_html(session: Session, selection: Selection) -> str:
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    title, facts = heading(session, selection)
    numbered = list(enumerate(sections(session, selection), 1))
    page = _PAGE.format(
        policy=f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'",
        title=escape(title),
        style=style,
        facts="".join(f"<dt>{name}</dt><dd>{'<br>'.join(map(escape, lines))}</dd>" for name, lines in facts.items()),
        outline=_outline(numbered),
        sections="\n".join(_section(section, place) for place, section in numbered),
    )
    return plain(page)  # The renderer decodes entities once more, in a code block's language.


def _outline(numbered: list[tuple[int, Speech | str]]) -> str:
    items = [
        f'<li value="{section.turn}"><a href="#m{place}" dir="auto">'
        f"{escape(one_line(section.messages[0].message.text, _OUTLINE_CHARS))}</a></li>"
        for place, section in numbered
        if isinstance(section, Speech) and section.turn
    ]
    return f'<nav aria-label="Turns"><h2>Turns</h2><ol>{"".join(items)}</ol></nav>' if len(items) > 1 else ""


def _section(section: Speech | str, place: int) -> str:
    if isinstance(section, str):
        return f'<p class="remark">{escape(section)}</p>'
    speaker = f'<h2><a href="#m{place}">{escape(section.speaker)}</a> <span>{section.when}</span></h2>'
    return f'<section id="m{place}" class="{section.role}">\n{speaker}\n{"".join(_parts(section))}</section>'


def _parts(speech: Speech) -> Iterator[str]:
    for is_tool, run in groupby(speech.messages, key=lambda shown: shown.message.role == "tool"):
        if is_tool:
            yield _tool_run(list(run))
        elif speech.role == "summary":
            yield from (_folded("", one_line(shown.message.text, _PREVIEW_CHARS), _text(shown)) for shown in run)
        else:
            yield from map(_text, run)


def _tool_run(run: list[Shown]) -> str:
    """One fold for each call with its output, and one around several."""
    steps: list[list[Shown]] = []
    for shown in run:
        last = steps[-1][-1].message if steps else None
        # Calls made together are answered together, in no known order, so only a lone call takes its output in.
        is_lone_call = last and last.kind == "call" and (len(steps) < 2 or steps[-2][-1].message.kind != "call")
        if last and is_lone_call and shown.message.kind != "call" and shown.message.tool == last.tool:
            steps[-1].append(shown)
        else:
            steps.append([shown])
    folds = "".join(_folded(tool_label(step[0]), _summary(step[0]), "".join(map(_text, step))) for step in steps)
    calls = Counter(tool_label(shown) for shown in run if shown.message.kind == "call")
    if len(steps) == 1 or not calls:
        return folds
    return _folded(counted(calls.total(), "tool call"), ", ".join(list(calls)[:_TOOLS_NAMED]), folds)


def _summary(shown: Shown) -> str:
    message = shown.message
    names = re.findall(r"(?m)^\+\+\+ b/(.*)", message.text) if shown.is_diff else []
    return one_line(", ".join(names) or message.text, _PREVIEW_CHARS)


def _folded(label: str, preview: str, inside: str) -> str:
    summary = f"<b>{escape(label)}</b> {escape(preview)}" if label else escape(preview)
    return f"<details><summary>{summary}</summary>\n<div>{inside}</div></details>\n"


def _text(shown: Shown) -> str:
    message = shown.message
    if tokens := parse(shown):
        for token in tokens:
            _fit_into_page(token)
        return f'<div class="prose">{parser().renderer.render(tokens, parser().options, {})}</div>\n'
    if shown.is_diff:
        lines = (f'<span class="{line_look(line) or ""}">{escape(line)}</span>' for line in message.text.split("\n"))
        return '<pre class="call diff">' + "\n".join(lines) + "</pre>\n"
    if message.role == "tool":
        return f'<pre class="{message.kind}">{escape(message.text)}</pre>\n' if message.text else ""
    return f'<div class="verbatim {message.kind}">{escape(message.text)}</div>\n'


def _fit_into_page(block: Token) -> None:
    if block.type in _WITH_OWN_DIRECTION and not block.level:
        block.attrs["dir"] = "auto"
    if block.type.startswith("heading_"):
        block.tag = f"h{min(int(block.tag[1]) + _HEADING_LEVELS_TAKEN, 6)}"
    if alignment := block.attrs.pop("style", None):  # The policy allows no style attribute.
        block.attrs["class"] = str(alignment).rpartition(":")[2]
    for token in block.children or ():
        # A link to a path or to some program's own scheme would mean something else on the reader's machine.
        if token.type == "link_open" and not re.match(r"(?i)https?://", str(token.attrs["href"])):
            token.attrs = {"title": token.attrs["href"]}
