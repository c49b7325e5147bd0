"""Which session made a commit or opened a pull request."""

import shutil

import pytest

from index.ranking.request import Request
from index.refresh.git_work import GitWork
from index.transcripts.events import Message
from index.transcripts.fields import shell_escape, tool_call

FULL = "9f3c2ab7d41e5566778899aabbccddeeff001122"
URL = "https://github.com/acme/shop/pull/64"
QUIET = "git commit -q -m \"$(cat <<'EOF'\nCap the delay\n\nIt grew.\nEOF\n)\""


def work_of(*calls):
    """Each call is a shell command, or a tool's name in a tuple, with its output."""
    work = GitWork()
    for number, (call, output) in enumerate(calls):
        tool, arguments = ("Bash", {"command": call}) if isinstance(call, str) else (call[0], {})
        work.add(tool_call(tool, arguments, None, call_id=str(number)), 1)
        work.add(Message("tool", output, None, "result", tool, call_id=str(number)), 1)
    return [*work.commits, *work.pull_requests]


@pytest.mark.parametrize(
    ("calls", "made"),
    [
        ([("git -C 'my shop' commit -am x", "[main (root-commit) 9f3c2ab] x")], ["9f3c2ab"]),
        ([("git commit --amend --no-edit", "[detached HEAD 9f3c2ab] x")], ["9f3c2ab"]),
        ([("git cherry-pick 1111111 2222222", "[a/b 3333333] x\n[a/b 4444444] y")], ["3333333", "4444444"]),
        ([(f"{QUIET} && git log --oneline -2", "9f3c2ab Cap the delay\n1111111 Older")], ["9f3c2ab"]),
        ([(QUIET, ""), ("git log -1", f"commit {FULL}\nAuthor: A\nDate: B\n\n    Cap the delay")], [FULL]),
        ([(QUIET, ""), ("git rev-parse HEAD", FULL)], [FULL]),
        ([(QUIET, ""), ("git push", "To host:shop\n   1111111..9f3c2ab  main -> main")], ["9f3c2ab"]),
        ([("git commit -m x", "running hooks"), (("write_stdin",), "[main 9f3c2ab] x")], ["9f3c2ab"]),
        ([(("mcp__git__git_commit",), f"Changes committed successfully with hash {FULL}")], [FULL]),
        ([(f"{QUIET}; git log --oneline -1", "hook failed\n1111111 Older")], []),
        ([(QUIET, "nothing to commit"), ("git rev-parse HEAD", FULL)], []),
        ([(QUIET, ""), ("git checkout main", ""), ("git rev-parse HEAD", FULL)], []),
        ([(QUIET, ""), ("git rev-parse origin/main", FULL)], []),
        ([("cat build.log", "[main 9f3c2ab] x")], []),
        ([("gh pr create --fill", f"Warning: 1 uncommitted change\n{URL}\n")], [URL]),
        (
            [("glab mr create -f", "!7 x\n https://git.acme.io/a/b/-/merge_requests/7")],
            ["https://git.acme.io/a/b/-/merge_requests/7"],
        ),
        ([(("mcp__github__create_pull_request",), f'{{"id":"1","url":"{URL}"}}')], [URL]),
        ([("gh pr create --fill", f'a pull request for branch "x" already exists:\n{URL}')], []),
        ([("gh pr view 64", URL), (("mcp__github__create_pull_request_review",), URL)], []),
    ],
)
def test_what_calls_made(calls, made):
    assert work_of(*calls) == made


def test_the_persons_own_command_counts():
    work = GitWork()
    for message in shell_escape("git commit -am x", "[main 9f3c2ab] x", None):
        work.add(message, 1)
    assert list(work.commits) == ["9f3c2ab"]


@pytest.fixture
def maker(chat):
    maker = chat("cap the retry delay").tool("Bash", {"command": "git commit -am x"}, "[main 9f3c2ab7d] x")
    maker.tool("Bash", {"command": "gh pr create --fill"}, URL)
    chat(f"review PR 64, {URL}, #64 and commit {FULL}", "PR 64 has 9f3c2ab, which breaks the walrus.")
    return maker


@pytest.mark.parametrize(
    "query",
    [
        *("9f3c2ab", FULL, FULL.upper(), f"https://github.com/acme/shop/commit/{FULL}", "why does ^9f3c2ab7 break?"),
        *(
            URL,
            f"{URL}/files#diff-1",
            "github.com/acme/shop/pull/64",
            "PR 64",
            "#64",
            "acme/shop#64",
            "who made pr #64?",
        ),
    ],
)
def test_the_maker_is_first_and_named(maker, searcher, query):
    first = searcher().search(Request(query)).hits[0]
    assert (first.session.id, first.is_named) == (maker.id, True)


def test_the_record_and_the_excerpt(maker, search):
    first, second = search(FULL)["results"]
    assert (first["commits"], first["pull_requests"]) == (["9f3c2ab7d"], [URL])
    assert "[main 9f3c2ab7d]" in first["excerpts"][0]["text"]
    assert (second["commits"], second["pull_requests"]) == ([], [])


def test_other_words_choose_among_repositories(maker, chat, find):
    other = chat("footer links", directory="/work/blog").record(type="pr-link", prUrl=URL.replace("shop", "blog"))
    assert find("PR 64 about the retry delay")[:2] == [maker.id, other.id]
    assert find("PR 64 in blog")[:2] == [other.id, maker.id]


def test_a_number_in_a_sentence_about_something_else_is_no_reference(maker, chat, find):
    wanted = chat("step #64 of the narwhal migration")
    assert find("step #64 narwhal migration")[0] == wanted.id


def test_a_link_to_what_another_session_opened_does_not_count(maker, chat, cli):
    later = chat("address the comments").record(type="pr-link", prUrl=URL)
    assert cli("resolve", later.id, "--json").json["pull_requests"] == []


def test_a_subagents_work_is_the_parents_and_a_forks_copy_is_not_its_own(maker, session, cli):
    helper = session().turn("commit").tool("Bash", {"command": "git commit -am y"}, "[main 1234abc] y")
    folder = maker.path.with_suffix("") / "subagents"
    folder.mkdir(parents=True)
    shutil.move(helper.path, folder / "agent-1.jsonl")
    fork = session(at=maker.time)
    fork.raw(maker.path.read_bytes().replace(maker.id.encode(), fork.id.encode())).turn("go on")
    assert cli("resolve", maker.id, "--json").json["commits"] == ["9f3c2ab7d", "1234abc"]
    assert cli("resolve", fork.id, "--json").json["commits"] == []


def test_a_hash_is_found_where_it_is_only_mentioned_at_another_length(chat, find):
    mention = chat("what broke in 9f3c2ab?")
    assert find(FULL) == [mention.id]
