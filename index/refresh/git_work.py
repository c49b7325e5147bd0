"""Finds the commits that a thread made and the pull requests that it opened, in its tool calls and their output."""

import re
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from index.store.session_index import is_same_commit
from index.text.plain import strip_escapes
from index.text.secrets import mask
from index.transcripts.events import Message

_HASH = r"[0-9a-f]{7,64}"
_GIT = r"""\bgit(?:\.exe)?(?: +(?:-[cC] +(?:[^\s"']|"[^"\n]*"|'[^'\n]*')++|--[\w-]+(?:=\S+)?))* +"""
_COMMITS = rf"{_GIT}(?:commit|cherry-pick|revert|merge|rebase +--continue)(?![\w-])(?! +--(?:abort|dry-run|help))"
_MOVES_HEAD = rf"{_GIT}(?:checkout|switch|reset|pull|rebase)(?![\w-])(?! +(?:--continue|-[bc] \S+ *(?:$|[;&\n])|-- ))"
# With no revision but HEAD.
_SHOWS_HEAD = (
    rf"""{_GIT}(?:log|show|rev-parse)(?: +(?:-(?:[^\s"';&|)]|"[^"]*"|'[^']*')*+|\d+|HEAD|2>&1))* *(?:$|[;&|)\n])"""
)
_SUBJECT = (
    r"""(?:(?: -[a-z]*m|--message)[ =]*\$?["'](?:\$\(cat *<<.*\n)?|(?:-F|--file)[ =]*- *<<.*\n)\s*([^\n"'`$\\]+)"""
)
_OPENS = r"\b(?:gh +pr +(?:create|new)|glab +mr +(?:create|new)|hub +pull-request|tea +(?:pr|pulls) +create)\b"
_POSTS = r"\bgh +api\b(?=.*/pulls[\"']? )(?=.*\bhead=)"
_OPENING_TOOL = r"(?i)create_?(?:pull_?request|merge_?request|pr)(?![a-z_])"
_COMMITTING_TOOL = r"(?i)(?:git_commit|create_commit|push_files|create_or_update_file)$"
_POLLING_TOOL = r"(?i)output|stdin|wait|^exec$|^read_bash$"

_COMMIT_LINE = rf"(?m)(?:^|\s)\[(?:detached HEAD|[^\s\[\]]+)(?: \([^()\n]+\))? ({_HASH})\] "
_NO_COMMIT = r"nothing to commit|no changes added|nothing added to|Already up.to.date|Fast-forward|CONFLICT \(|fatal: "
_PULL_REQUEST_URL = r"https?://[\w.:-]+(?:/[\w.~-]+)+?/(?:pull|pulls|merge_requests|pull-requests)/\d+"
_SUBJECT_CHARS = 40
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


@lru_cache(maxsize=1024)
def _is_named(pattern: str, tool: str) -> bool:
    return bool(re.search(pattern, tool))


class GitWork(Struct):
    """Give it every message, in order. Only a call that makes something counts, since others may quote such output."""

    commits: dict[str, int] = {}
    """Each hash as it was printed, with the row that has it."""
    pull_requests: dict[str, int] = {}
    open_calls: dict[str, _Call] = {}
    commit_wait: int = 0
    """For how many more calls to look for the hash of a commit that has not printed one."""
    subjects: list[str] = []
    """How the messages of those commits begin, where the command says."""
    pull_request_wait: int = 0

    def add(self, message: Message, row: int) -> None:
        if message.inherited:
            return
        if message.kind == "call" or message.command:
            self._add_call(message)
        elif message.role == "tool" and (call := self.open_calls.get(message.call_id)):
            output = strip_escapes(message.text)
            self._find_commits(call, output, message.failed, row)
            self._find_pull_requests(call, output, row)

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
            call.opens = _is_named(_OPENING_TOOL, message.tool)
            call.commits = "tool" if _is_named(_COMMITTING_TOOL, message.tool) else ""
        if call.opens:
            self.pull_request_wait = _CALLS_TO_WAIT
        call.is_poll = not command and _is_named(_POLLING_TOOL, message.tool)
        if call.commits or self.commit_wait or self.pull_request_wait:
            self.open_calls = dict([*self.open_calls.items(), (message.call_id, call)][-_MAX_OPEN_CALLS:])

    def _read_git_command(self, command: str, call: _Call) -> None:
        commits = list(re.finditer(_COMMITS, command))
        if commits:
            call.commits, self.commit_wait = "shell", _CALLS_TO_WAIT
            subjects = re.findall(_SUBJECT, mask(command[commits[0].start() :]))
            self.subjects = [subject[:_SUBJECT_CHARS].strip() for subject in subjects if subject.strip()]
        if self.commit_wait:
            after = command[commits[-1].end() :] if commits else command
            if not re.search(_MOVES_HEAD, after):
                call.shows_head = bool(re.search(_SHOWS_HEAD, after))
            elif not commits:
                self.commit_wait = 0

    def _find_commits(self, call: _Call, output: str, failed: bool, row: int) -> None:
        if call.commits == "tool":
            named = re.findall(rf"(?:/commits?/|\bhash:? )({_HASH})\b", output) or re.findall(
                r"\b[0-9a-f]{40}\b", output
            )
            found = [] if failed else named[:1]
        elif call.commits or self.commit_wait:
            found = re.findall(_COMMIT_LINE, output)
            if not found and (call.commits or call.is_poll) and re.search(_NO_COMMIT, output):
                self.commit_wait = 0
            elif not found and self.commit_wait:
                found = self._quiet_commits(call, output, failed)
        else:
            return
        if found:
            self.commit_wait = 0
        for commit in found:
            if len(self.commits) < _MAX_RECORDED and not any(is_same_commit(commit, known) for known in self.commits):
                self.commits[commit] = row

    def _quiet_commits(self, call: _Call, output: str, failed: bool) -> list[str]:
        """A log names a commit by its subject. Without one, it is the HEAD that is shown or pushed next."""
        found = []
        for subject in self.subjects:
            entry = rf"(?m)^[*| ]*(?:commit ({_HASH}).*\n(?:\w+: .*\n)+\s*|({_HASH})\b.*?){re.escape(subject)}"
            if subject in output and (match := re.search(entry, output)):
                found.append(match[1] or match[2])
        if found:
            return found[::-1] if len(found) > 1 and output.find(found[0]) < output.find(found[-1]) else found
        if failed and call.commits:
            self.commit_wait = 0
            return []
        if call.shows_head:
            head = re.search(rf"(?m)^(?:commit |\* )?({_HASH})\b(.*)", output)
            # Another subject there means that the commit was not made.
            return [head[1]] if head and not (self.subjects and head[2].strip()) else []
        return (
            re.findall(rf"(?m)^ *(?:\+ )?{_HASH}\.\.\.?({_HASH}) +\S+ -> (?!\w+/)", output)[:1]
            if "To " in output
            else []
        )

    def _find_pull_requests(self, call: _Call, output: str, row: int) -> None:
        if not call.opens and not (self.pull_request_wait and call.is_poll):
            return
        # A client prints the address on a line of its own. A description may mention others.
        urls = re.findall(rf"(?m)^\s*({_PULL_REQUEST_URL})\s*$", output)
        if call.opens and not urls:
            urls = re.findall(_PULL_REQUEST_URL, output)
        urls = [url for url in urls if "/repos/" not in url]
        if urls and "already exists" not in output and len(self.pull_requests) < _MAX_RECORDED:
            self.pull_requests.setdefault(mask(urls[0]), row)
        if urls:
            self.pull_request_wait = 0
