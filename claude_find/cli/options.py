"""Every command and option, defined once. Help, completions and the command reference derive from here."""

import argparse
from collections.abc import Callable
from typing import Any, get_args

from msgspec import Struct

from claude_find.config import Auth, ModeOption
from index.agents import AGENTS, SETUP_AGENTS


class Option(Struct, frozen=True):
    flags: tuple[str, ...]
    settings: dict[str, Any]

    @property
    def takes_value(self) -> bool:
        return self.settings.get("action") in (None, "append")


class Subcommand(Struct, frozen=True):
    summary: str
    example: str
    words: Option | None
    groups: dict[str, list[Option]]

    @property
    def most_words(self) -> float:
        """How many words may follow the command's name."""
        if not self.words:
            return 0
        return float("inf") if self.words.settings.get("nargs") == "*" else 1


def _switch(flags: str, text: str, **settings: Any) -> Option:
    return Option(tuple(flags.split()), {"action": "store_true", "help": text} | settings)


def _value(flags: str, metavar: str | None, text: str, **settings: Any) -> Option:
    return Option(tuple(flags.split()), {"metavar": metavar, "help": text} | settings)


def _repeatable(flags: str, metavar: str, text: str, **settings: Any) -> Option:
    return _value(flags, metavar, text, action="append", **settings)


def _above_zero(kind: type[float], highest: int) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if 0 < kind(text) <= highest:
                return kind(text)
        except ValueError:
            pass
        noun = "whole number" if kind is int else "number"
        raise argparse.ArgumentTypeError(f"'{text}' is not a {noun} above 0, up to {highest:,}")

    return parse


_COUNT = _above_zero(int, 10**9)
_JSON = _switch("--json", "report as JSON")
# They follow the general options.
HOME_OPTIONS = [
    _repeatable(f"--{name}-home", "DIR", f"read this {agent.label} home instead (repeatable)")
    for name, agent in AGENTS.items()
]
# Stands for all of them in the help and the reference.
ANY_HOME = _value("--NAME-home", "DIR", f"read this home of an agent instead (repeatable); NAME is {', '.join(AGENTS)}")
_GENERAL = [
    _switch("-q --quiet", "no progress on stderr", default=None),
    _switch("--demo", "use the built-in sample history"),
]
_FILTERS = [
    _repeatable("--agent", "NAME", f"only this agent: {', '.join(AGENTS)} (repeatable)"),
    _repeatable("--project --workspace", "PATH|NAME", "only this project, with its subfolders and worktrees"),
    _switch("--here", "only the current project"),
    _value("--since", "T", "only with a message since then: 7d, 12h, yesterday, 2026-03-25"),
    _value("--until", "T", "only with a message until then; a date includes that day"),
    _value("--during", "T", "only with a message in that period: yesterday, 'last week', 2026-03-25, A..B"),
    _value("--days", "N", "only the past N days", type=_above_zero(float, 36_500)),
    _repeatable("--branch", "B", "only sessions on this git branch"),
    _repeatable("--file", "PATH", "only sessions that wrote or edited this file; the end of its path is enough"),
    _switch("--pinned", "only pinned sessions"),
    _switch("--unfinished", "only sessions that ended with open tasks or in the middle of a turn"),
    _switch("--include-current", "inside an agent, do not leave out the calling session"),
]
_RESUMING = [
    _switch("--fork", "continue in a copy, leaving the session as it is"),
    _switch("--recreate-dir", "create the session's directory if it is gone"),
    _switch("--skip-permissions", "pass the agent's own flag for not asking"),
    _repeatable("--agent-arg", "ARG", "pass this to the agent (repeatable)"),
]
_ELSEWHERE = [
    _value("--in", "AGENT", "start a new session of this agent, with a brief of the old one", dest="in_agent"),
    _value("--dir", "PATH", "resume in this folder; if the session's own is gone, remember that it moved here"),
    _switch("--forget-move", "forget where the session's folder moved to, and exit"),
]
_SEARCH = [
    _switch("--print", "list and exit; implied when stdout is not a terminal"),
    _JSON,
    _value("--limit", "N", "candidates to consider (25); Claude sees the first 50 at most", type=_COUNT),
    _value("--top", "N", "how many of them to list (with --print on a terminal, 8)", type=_COUNT),
    _repeatable("--exclude", "WORD", "leave out sessions that hold this word (repeatable)"),
    _value("--mode", None, "auto is hybrid once search by meaning is on, else lexical", choices=get_args(ModeOption)),
    _switch("--reindex", "rebuild the index first; alone, rebuild and exit"),
]
_RERANK = [
    _switch("--no-llm", "no model call and no network", dest="llm", action="store_false", default=None),
    _switch("--llm", "call Claude, whatever the default", default=None),
    _switch("--no-second-search", "one model call at most", dest="second_search", action="store_false", default=None),
    _value("--model", "M", "the model to call (sonnet)"),
    _value("--auth", None, "how to reach Claude (auto)", choices=get_args(Auth)),
    _value("--timeout", "S", "seconds for all calls together (90)", type=_above_zero(float, 86_400)),
    _switch("--show-prompt", "print what would be sent to Claude, and send nothing"),
]
_REF = _value("ref", "REF", "a name, an id, a fragment of either, a whole title or a transcript's path")
_LAST = _switch("--last", "the most recent session that passes the filters, in place of REF")
_REF_AGENT = _value("--agent", "NAME", "look only among this agent's sessions")


def _command(summary: str, example: str, words: Option | None, own: list[Option], **more: list[Option]) -> Subcommand:
    groups = {"options": own} | {title.replace("_", "-"): options for title, options in more.items()}
    return Subcommand(summary, example, words, groups | {"general": _GENERAL})


COMMANDS = {
    "search": _command(
        "find a session, pick it and resume it (the default command)",
        'claude-find "the flaky webhook test last month"',
        _value("query", "QUERY", "plain English, or keys such as codeowners,repos; none lists the newest", nargs="*"),
        _SEARCH,
        re_rank=_RERANK,
        filters=_FILTERS,
        resuming=_RESUMING,
    ),
    "ask": _command(
        "answer a question from your history, with quotes that you can check",
        'claude-find ask --demo "why did the connection pool run out?"',
        _value("words", "QUESTION", "plain English", nargs="*"),
        [_JSON],
        claude=_RERANK,
        filters=_FILTERS,
    ),
    "resolve": _command(
        "turn a name, an id or a fragment into exactly one record",
        "claude-find resolve webhook-retries --agent all",
        _value("ref", "REF", "a name, an id, or a fragment of either or of the file's name"),
        [
            _value("--agent", "NAME|all", "whose sessions to look among (claude)", default="claude"),
            _repeatable("--home", "DIR", "that agent's home"),
            _switch("--json", "JSON, the default when piped"),
            _switch("--pretty", "a panel, the default on a terminal"),
        ],
    ),
    "resume": _command(
        "reopen a session",
        "claude-find resume 1b6f0c52 --fork",
        Option(_REF.flags, _REF.settings | {"nargs": "?"}),
        [
            _LAST,
            _switch("--print", "print the command instead; with --in, the brief"),
            _JSON,
        ],
        filters=_FILTERS,
        resuming=[*_ELSEWHERE, *_RESUMING],
    ),
    "pin": _command(
        "mark a session, so that it leads the list and is kept",
        'claude-find pin 1b6f0c52 --note "the retry design"',
        _REF,
        [
            _REF_AGENT,
            _value("--note", "TEXT", "a note whose words find the session; an empty one removes it"),
            _switch("--remove", "remove the pin and its note"),
            _JSON,
        ],
    ),
    "show": _command(
        "read or export a session, a turn, its changes or a file that it wrote",
        "claude-find show 1b6f0c52 --turn 11",
        Option(_REF.flags, _REF.settings | {"nargs": "?"}),
        [
            _LAST,
            _switch("--outline", "one line for each turn"),
            _value("--turn", "N", "only this turn; also N-M and last"),
            _value("--around", "QUERY", "only the turns, or the commands, that best match this"),
            _value("--at", "QUERY", "all of it, opened at the best match for this"),
            _switch("--tools", "include tool calls and their output, with edits as diffs"),
            _switch("--diff", "only the edits, as unified diffs"),
            _value("--file", "PATH", "this file as the session, or --turn, left it", dest="edited_file"),
            _switch("--commands", "only the shell commands that were run, in order"),
            _switch("--copy", "put a command on the clipboard: the best for --around, or the one that you choose"),
            _value("--max-chars", "N", "at most this much text", type=_COUNT),
            _value("-o --output", "FILE", "write to this file"),
            _value(
                "--format", None, "markdown unless FILE ends in .json or .html", choices=("markdown", "json", "html")
            ),
            _switch("--json", "the same as --format json"),
            _switch("--redact", "mask secrets on your own terminal and clipboard too", default=None),
            _switch("--no-redact", "never mask secrets", dest="redact", action="store_false", default=None),
        ],
        filters=[option for option in _FILTERS if option.flags != ("--file",)],
    ),
    "timeline": _command(
        "sum up a period by project, or list sessions by their last message",
        "claude-find timeline last week",
        _value("period", "PERIOD", "as --during; words that are no period make a search", nargs="*"),
        [
            _switch("-l --long", "leave nothing out, and say how each session ended"),
            _value(
                "--group-by",
                None,
                "list the sessions under these headings",
                choices=("day", "project", "agent", "none"),
            ),
            _value("--limit", "N", "only the newest N", type=_COUNT),
            _JSON,
        ],
        filters=_FILTERS,
    ),
    "related": _command(
        "list the sessions of the same piece of work in order, then those on the same files or topic",
        "claude-find related webhook-retries",
        _REF,
        [_REF_AGENT, _value("--limit", "N", "at most this many (10)", type=_COUNT, default=10), _JSON],
    ),
    "stats": _command(
        "total the tokens or the tool calls",
        "claude-find stats tokens --group-by project --days 30",
        _value("measure", None, "what to count", choices=("tokens", "tools")),
        [
            _value(
                "--group-by",
                None,
                "one row for each (tokens: day; tools: tool)",
                choices=("day", "project", "agent", "model", "tool"),
            ),
            _JSON,
        ],
        filters=_FILTERS,
    ),
    "index": _command(
        "refresh the index, with progress",
        "claude-find index --semantic",
        None,
        [
            _switch("--full", "rebuild it"),
            _switch("--semantic", "turn search by meaning on: download its model once, and build it", default=None),
            _switch("--no-semantic", "turn it off", dest="semantic", action="store_false", default=None),
            _JSON,
        ],
    ),
    "keep": _command(
        "copy transcripts to where the agents' clean-up cannot reach",
        "claude-find keep --auto on",
        None,
        [
            _value("--auto", None, "also keep at every refresh", choices=("on", "off")),
            _switch("--list", "list what is kept", dest="lists"),
            _value("--forget", "REF", "delete a session's copy and never keep it again"),
            _REF_AGENT,
            _JSON,
        ],
    ),
    "doctor": _command(
        "report what was read, what was skipped and what to fix",
        "claude-find doctor 1b6f0c52",
        _value("ref", "REF", "say why this session is missing or cannot be resumed", nargs="?"),
        [
            _switch("--deleted", "list the sessions that you deleted, whose prompts the agent still logs"),
            _REF_AGENT,
            _JSON,
        ],
    ),
    "mcp": _command("serve search to agents over MCP, on stdio", "claude-find setup mcp", None, []),
    "setup": _command(
        "install the skill or the MCP server into an agent, or completions or a key into a shell",
        "claude-find setup skill --agent claude",
        _value("what", None, "what to install", choices=("skill", "mcp", "completions", "keys")),
        [
            _repeatable("--agent", "NAME", f"{', '.join(SETUP_AGENTS)} (those that are installed)"),
            _value("--shell", None, "for completions and keys (yours)", choices=("bash", "zsh", "fish")),
            _switch("--remove", "undo it"),
            _JSON,
        ],
    ),
}
