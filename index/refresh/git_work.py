"""Finds the commits that a thread made and the pull requests that it opened, in its tool calls and their output."""

import re
from typing import Literal

from msgspec import Struct

from index.store.session_index import MadeAt, is_same_commit
from index.text.plain import one_line, strip_escapes
from index.text.secrets import mask
from index.transcripts.commands import is_named
from index.transcripts.events import Message
from index.transcripts.fields import string_at

_HASH = r"[0-9a-f]{7,64}"
_GIT = r"""\bgit(?:\.exe)?(?: +(?:-[cC] +(?:[^\s"']|"[^"\n]*"|'[^'\n]*')++|--[\w-]+(?:=\S+)?))* +"""
_COMMITS = rf"{_GIT}(?:commit|cherry-pick|revert|merge|rebase +--continue)(?![\w-])(?! +--(?:abort|dry-run|help))"
_MOVES_HEAD = rf"{_GIT}(?:checkout|switch|reset|pull|rebase)(?![\w-])(?! +(?:--continue|-[bc] \S+ *(?:$|[;&\n])|-- ))"
# With no revision but HEAD.
_SHOWS_HEAD = (
    rf"""{_GIT}(?:log|show|rev-parse)(?: +(?:-(?:[^\s"';&|)]|"[^"]*"|'[^']*')*+|\d+|HEAD|2>&1))* *(?:$|[;&|)\n])"""
)
_MESSAGE_OPTION = r"(?: -[a-z]*m|--message)[ =]*|(?:-F|--file)[ =]*- *(?=<<)"
_TITLE_OPTION = r"(?:--title| -t)[ =]+|(?:-f|-F|--field|--raw-field) +title="
# A here-document, double quotes, single quotes, or one word.
_VALUE = r"""(?:"\$\(cat *)?<<.*\n\s*(.+)|"\s*((?:[^"\\\n]|\\.)++)|\$?'\s*([^'\n]+)|([\w./:-]+)"""
_OPENS = r"\b(?:gh +pr +(?:create|new)|glab +mr +(?:create|new)|hub +pull-request|tea +(?:pr|pulls) +create)\b"
_POSTS = r"\bgh +api\b(?=.*/pulls[\"']? )(?=.*\bhead=)"
_OPENING_TOOL = r"(?i)create_?(?:pull_?request|merge_?request|pr)(?![a-z_])"
_COMMITTING_TOOL = r"(?i)(?:git_commit|create_commit|push_files|create_or_update_file)$"
_POLLING_TOOL = r"(?i)output|stdin|wait|^exec$|^read_bash$"

_COMMIT_LINE = rf"(?m)(?:^|\s)\[(?:detached HEAD|[^\s\[\]]+)(?: \([^()\n]+\))? ({_HASH})\] ([^\n]*?)(?=\\n|$)"
_NO_COMMIT = r"nothing to commit|no changes added|nothing added to|Already up.to.date|Fast-forward|CONFLICT \(|fatal: "
_PULL_REQUEST_URL = r"https?://[\w.:-]+(?:/[\w.~-]+)+?/(?:pull|pulls|merge_requests|pull-requests)/\d+"
_TITLE_CHARS = 200
# A log may cut a subject short, and a shell may expand a part of it.
_SUBJECT_START = r"[^\"'`$\\]{1,40}"
_MAX_OPEN_CALLS = 20
_MAX_RECORDED = 2000
# The output of a slow command comes with a later call that polls for it.
_CALLS_TO_WAIT = 12


class _Call(Struct, array_like=True):
    """What a call's output may tell."""

    commits: Literal["", "shell", "tool"] = ""
    opens: bool = False
    shows_head: bool = False
    is_poll: bool = False


def _values(option: str, command: str) -> list[str]:
    """The first line of each value that the option has in a shell command."""
    found = re.findall(f"(?:{option})(?:{_VALUE})", command.replace("\\\n", " "))
    return [here or re.sub(r"\\(.)", r"\1", double) or "".join(others) for here, double, *others in found]


def _tidy(title: str) -> str:
    return one_line(mask(title[: _TITLE_CHARS * 10].strip().partition("\n")[0]), _TITLE_CHARS)


class GitWork(Struct):
    """Give it every message, in order. Only a call that makes something counts, since others may quote such output."""

    commits: dict[str, MadeAt] = {}
    """By each hash as it was printed."""
    pull_requests: dict[str, MadeAt] = {}
    open_calls: dict[str, _Call] = {}
    commit_wait: int = 0
    """For how many more calls to look for the hash of a commit that has not printed one."""
    subjects: list[str] = []
    """Of those commits, where the call says."""
    pull_request_wait: int = 0
    title: str = ""
    """Of the pull request that is being opened."""

    def add(self, message: Message, passage: int) -> None:
        if message.inherited:
            return
        if message.kind == "call" or message.command:
            self._add_call(message)
        elif message.role == "tool" and (call := self.open_calls.get(message.call_id)):
            output = strip_escapes(message.text)
            for commit, subject in self._commits_in(call, output, message.failed):
                if len(self.commits) < _MAX_RECORDED and not any(is_same_commit(commit, old) for old in self.commits):
                    self.commits[commit] = MadeAt(passage, _tidy(subject), message.time, message.turn)
            if (url := self._pull_request_in(call, output)) and len(self.pull_requests) < _MAX_RECORDED:
                self.pull_requests.setdefault(mask(url), MadeAt(passage, self.title, message.time, message.turn))

    def is_making(self, message: Message) -> bool:
        """Whether it is a command that commits or opens a pull request, or the output of one."""
        call = self.open_calls.get(message.call_id, _Call())
        return bool(call.commits or call.opens or re.search(f"{_COMMITS}|{_OPENS}", message.command))

    def _add_call(self, message: Message) -> None:
        command, call = message.command, _Call()
        self.commit_wait, self.pull_request_wait = max(self.commit_wait - 1, 0), max(self.pull_request_wait - 1, 0)
        if "git" in command:
            self._read_git_command(command.replace("\\\n", " "), call)
        if "gh " in command or "create" in command or "pull-request" in command:
            call.opens = bool(re.search(_OPENS, command) or re.search(_POSTS, command.replace("\\\n", " ")))
        elif not command and not message.wrote:
            call.opens = is_named(_OPENING_TOOL, message.tool)
            if is_named(_COMMITTING_TOOL, message.tool):
                call.commits, self.subjects = "tool", [_tidy(string_at(message.arguments, "message"))]
        if call.opens:
            self.title = _tidy(self._title_in(message))
            self.pull_request_wait = _CALLS_TO_WAIT
        call.is_poll = not command and is_named(_POLLING_TOOL, message.tool)
        if call.commits or self.commit_wait or self.pull_request_wait:
            self.open_calls[message.call_id] = call
            if len(self.open_calls) > _MAX_OPEN_CALLS:
                del self.open_calls[next(iter(self.open_calls))]

    def _title_in(self, call: Message) -> str:
        if not call.command:
            return string_at(call.arguments, "title")
        opening = re.search(_OPENS, call.command)
        if titles := _values(_TITLE_OPTION, call.command[opening.start() if opening else 0 :]):
            return titles[0]
        # With --fill the title is a commit's subject, or else the branch's name.
        return "".join(self.subjects[-1:]) if "--fill" in call.command else ""

    def _read_git_command(self, command: str, call: _Call) -> None:
        commits = list(re.finditer(_COMMITS, command))
        if commits:
            call.commits, self.commit_wait = "shell", _CALLS_TO_WAIT
            self.subjects = list(filter(None, map(_tidy, _values(_MESSAGE_OPTION, command[commits[0].start() :]))))
        if self.commit_wait:
            after = command[commits[-1].end() :] if commits else command
            if not re.search(_MOVES_HEAD, after):
                call.shows_head = bool(re.search(_SHOWS_HEAD, after))
            elif not commits:
                self.commit_wait = 0

    def _commits_in(self, call: _Call, output: str, failed: bool) -> list[tuple[str, str]]:
        """Each hash with its subject, if that is known."""
        if call.commits == "tool":
            named = re.findall(rf"(?:/commits?/|\bhash:? )({_HASH})\b", output)
            found = [] if failed else self._with_subject(named or re.findall(r"\b[0-9a-f]{40}\b", output))
        elif call.commits or self.commit_wait:
            found = re.findall(_COMMIT_LINE, output)
            if not found and (call.commits or call.is_poll) and re.search(_NO_COMMIT, output):
                self.commit_wait = 0
            elif not found and self.commit_wait:
                found = self._quiet_commits(call, output, failed)
        else:
            return []
        if found:
            self.commit_wait = 0
        return found

    def _quiet_commits(self, call: _Call, output: str, failed: bool) -> list[tuple[str, str]]:
        """A log names a commit by its subject. Without one, it is the HEAD that is shown or pushed next."""
        found = []
        for subject in self.subjects:
            start = "".join(re.findall(_SUBJECT_START, subject)[:1]).strip()
            entry = rf"(?m)^[*| ]*(?:commit ({_HASH}).*\n(?:\w+: .*\n)+\s*|({_HASH})\b.*?){re.escape(start)}"
            if start and start in output and (match := re.search(entry, output)):
                found.append((match[1] or match[2], subject))
        if found:
            return found[::-1] if output.find(found[0][0]) < output.find(found[-1][0]) else found
        if failed and call.commits:
            self.commit_wait = 0
            return []
        if call.shows_head:
            head = re.search(rf"(?m)^(?:commit |\* )?({_HASH})\b(?: \([^()]*\))?(.*)", output)
            if not head or (self.subjects and head[2].strip()):  # Another subject means that it was not made.
                return []
            return [(head[1], head[2])] if head[2].strip() else self._with_subject([head[1]])
        pushed = rf"(?m)^ *(?:\+ )?{_HASH}\.\.\.?({_HASH}) +\S+ -> (?!\w+/)"
        return self._with_subject(re.findall(pushed, output)) if "To " in output else []

    def _with_subject(self, hashes: list[str]) -> list[tuple[str, str]]:
        return [(commit, "".join(self.subjects[-1:])) for commit in hashes[:1]]

    def _pull_request_in(self, call: _Call, output: str) -> str | None:
        if not call.opens and not (self.pull_request_wait and call.is_poll):
            return None
        # A client prints the address on a line of its own. A description may mention others.
        urls: list[str] = re.findall(rf"(?m)^\s*({_PULL_REQUEST_URL})\s*$", output)
        if call.opens and not urls:
            urls = re.findall(_PULL_REQUEST_URL, output)
        urls = [url for url in urls if "/repos/" not in url]
        if urls:
            self.pull_request_wait = 0
        return urls[0] if urls and "already exists" not in output else None
