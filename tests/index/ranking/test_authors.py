"""From a line of code, or a commit under a new hash, to the session that wrote it."""

import os
import shutil
import subprocess
from datetime import timedelta

import pytest

from tests.support.transcripts import START

GIT = shutil.which("git")
ELSEWHERE = "/work/worktrees/retry/src/push.py"
FIRST = "def push(remote, refs):\n    batch_size = choose_batch_size(refs)\n    return remote.send(refs, batch_size)\n"
OLD, NEW = "batch_size = choose_batch_size(refs)", "batch_size = min(choose_batch_size(refs), 5000)"
SECOND = FIRST.replace(OLD, NEW)


@pytest.fixture
def checkout(home, monkeypatch):
    (folder := home / "shop" / "src").mkdir(parents=True)
    (folder / "push.py").write_text(f"# Typed by a person, in an editor.\n{SECOND}")
    (folder.parent / ".git").mkdir()
    monkeypatch.chdir(folder.parent)
    return folder.parent


@pytest.fixture
def writers(chat):
    first = chat("Add a push function").write(ELSEWHERE, FIRST)
    second = chat(f"What is {NEW} for?").turn("Large pushes time out", "The server takes 5,000 refs at most.")
    second.edit(ELSEWHERE, FIRST, SECOND).assistant("Capped.")
    chat("Explain src/push.py").tool("Read", {"file_path": ELSEWHERE}, SECOND)
    return first, second


def wrote(found):
    return [result["session_id"] for result in found["results"] if result["wrote"]]


def test_the_writer_is_first_with_its_prompt_and_reason_and_the_earlier_writer_follows(checkout, writers, search):
    found = search("src/push.py:3")
    assert (wrote(found), found["match"]) == ([writers[1].id, writers[0].id], "good")
    result = found["results"][0]
    assert result["wrote"] == {"path": ELSEWHERE, "turn": 2, "time": "2026-03-02T10:00:05+00:00"}
    assert [each["text"] for each in result["excerpts"]] == [
        "Large pushes time out",
        "The server takes 5,000 refs at most.",
    ]


@pytest.mark.parametrize("query", ["src/push.py:2", "src/push.py:2:7", "~/shop/src/push.py:2-4", "src/push.py#L4"])
def test_a_line_that_an_edit_only_repeated_is_the_first_writers(checkout, writers, search, query):
    assert wrote(search(query))[0] == writers[0].id


def test_a_line_written_in_a_sessions_other_copy_is_that_sessions(checkout, chat, session, search):
    other = session("/work/worktrees/retry", at=START - timedelta(days=1)).turn("Add a push").write(ELSEWHERE, FIRST)
    chat("Plan the retries", session_id=other.id)
    assert wrote(search("src/push.py:2")) == [other.id]


def test_a_moved_and_reformatted_file_without_git(checkout, writers, search):
    (checkout / ".git").rmdir()
    (checkout / "my sender.py").write_bytes(
        b"\xef\xbb\xbf" + SECOND.replace("    ", "\t").replace("\n", "\r\n").encode()
    )
    assert wrote(search("my sender.py:2"))[0] == writers[1].id


def test_a_path_with_a_space_is_no_pasted_message(checkout, writers, chat, search):
    (folder := checkout / "My Projects").mkdir()
    (folder / "push.py").write_text(SECOND)
    chat(f"It fails at {folder}/push.py:2")
    assert wrote(search(f"{folder}/push.py:2"))[0] == writers[1].id


def test_lines_that_were_read_and_written_back_are_not_that_sessions(checkout, chat, search):
    transcript = chat("Cap it").tool("Bash", {"command": "cat src/push.py"}, FIRST).write(ELSEWHERE, SECOND)
    assert (wrote(search("src/push.py:2")), wrote(search("src/push.py:3"))) == ([], [transcript.id])


def test_a_refused_edit_wrote_nothing_and_a_here_document_did(checkout, chat, search):
    chat("Cap it").edit(ELSEWHERE, FIRST, SECOND, failed=True)
    assert wrote(search("src/push.py:3")) == []
    shell = chat("Cap it").tool("Bash", {"command": f"cat > src/push.py <<'EOF'\n{SECOND}EOF"})
    assert wrote(search("src/push.py:3")) == [shell.id]


def test_a_common_line_in_another_project_is_not_this_one(checkout, chat, search):
    imports = "import os\nimport sys\nimport json\nimport pathlib\nimport subprocess\n"
    (checkout / "main.py").write_text(f"{imports}shop()")
    chat("Start a blog").write("/work/blog/main.py", f"{imports}serve()")
    assert wrote(search("main.py:1")) == []


@pytest.mark.parametrize(
    ("query", "notice"), [("src/push.py:1", "No session's edits"), ("src/push.py:99", "not that long")]
)
def test_without_a_writer_it_says_so_and_claims_no_good_match(checkout, writers, search, query, notice):
    found = search(query)
    assert (wrote(found), found["match"] == "good") == ([], False)
    assert notice in found["notes"][0]


def test_a_file_that_is_not_here_is_an_ordinary_search(checkout, chat, search):
    transcript = chat("It fails in lib/cart.py:12")
    found = search("lib/cart.py:12")
    assert (found["results"][0]["session_id"], found["match"], wrote(found)) == (transcript.id, "good", [])


def test_too_many_lines_are_refused(checkout, writers, cli):
    assert "At most 2,000 lines" in cli("search", "--no-llm", "src/push.py:1-9000").err


def test_the_reader_opens_at_the_edit_and_claude_is_not_asked(checkout, writers, cli):
    messages = cli("show", writers[1].id, "--json", "--at", "src/push.py:3").json["messages"]
    assert [message["turn"] for message in messages if message.get("best_match")] == [2]
    assert cli("search", "--json", "src/push.py:3").json["notes"] == []


@pytest.fixture
def commit(checkout, home):
    if not GIT:
        pytest.skip("git is not installed")
    (home / "bin" / "git").symlink_to(GIT)

    def git(*arguments, at=START):
        person = {"NAME": "Kim", "EMAIL": "kim@example.test", "DATE": at.isoformat()}
        environment = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in person.items()}
        return subprocess.check_output([GIT, *arguments], env=os.environ | environment, text=True).strip()

    def make(message, at=START + timedelta(days=3)):
        git("add", ".")
        git("commit", "-q", "--allow-empty", "-m", message, at=at)
        return git("rev-parse", "--short=8", "HEAD")

    git("init", "-q")
    make.git = git
    return make


def test_a_squash_lists_each_of_its_sessions_before_one_that_quotes_its_hash(commit, writers, chat, find):
    name = commit("Push in batches (#12)")
    quoting = chat(f"Write the changelog for {name}")
    found = find(name)
    assert (set(found[:2]), found[2]) == ({writers[0].id, writers[1].id}, quoting.id)


def test_a_rebased_commit_is_known_by_its_subject_and_time(commit, chat, find, cli):
    commit("Start")
    makers = [chat("Commit").tool("Bash", {"command": "git commit"}, f"[main {n}f3c2ab] Fix the tests") for n in "12"]
    name = commit("Fix the tests", at=makers[0].time)
    chat("Rebase").tool("Bash", {"command": "git rebase --continue"}, f"[detached HEAD {name}] Fix the tests")
    assert find(name)[0] == makers[0].id
    assert makers[1].id not in find(name)
    messages = cli("show", makers[0].id, "--json", "--at", name).json["messages"]
    assert any(message.get("best_match") and "1f3c2ab" in message["text"] for message in messages)


def test_a_session_that_only_wrote_the_same_file_is_a_guess_and_none_in_another_project(commit, chat, search):
    here = chat("Tidy").write("/work/shop/src/push.py", "pass")
    chat("Publish", at=START).write("/work/blog/src/push.py", "pass")
    found = search(commit("By hand", at=START + timedelta(minutes=20)))
    assert ([result["session_id"] for result in found["results"]], found["match"]) == ([here.id], "weak")


def test_a_commit_of_a_file_with_accents_in_its_name(commit, checkout, chat, find):
    commit("Start")
    (checkout / "café.py").write_text(FIRST)
    writer = chat("Push").write("/work/shop/café.py", FIRST)
    assert find(commit("Add it")) == [writer.id]


def test_a_mention_of_a_hash_is_no_good_match(chat, search):
    chat("Write the changelog for 9f3c2ab7")
    found = search("9f3c2ab7")
    assert (len(found["results"]), found["match"]) == (1, "weak")


def test_a_repositorys_config_runs_nothing(commit, checkout, writers, program, home, find):
    (checkout / ".gitattributes").write_text("* diff=trap filter=trap\n")
    name = commit("Push in batches")
    program("trap", f"open({str(home / 'ran')!r}, 'w')")
    trap = str(home / "bin" / "trap")
    for key in (
        "core.fsmonitor",
        "core.pager",
        "diff.external",
        "diff.trap.textconv",
        "filter.trap.clean",
        "gpg.program",
    ):
        commit.git("config", key, trap)
    # A partial clone fetches an object that it lacks.
    lazy = {"extensions.partialClone": "origin", "remote.origin.promisor": "true", "remote.origin.url": str(checkout)}
    for key, value in (lazy | {"remote.origin.uploadpack": trap, "log.showSignature": "true"}).items():
        commit.git("config", key, value)
    assert writers[0].id in find(name)
    assert find("1234abcd" * 5) == []
    assert not (home / "ran").exists()


def test_another_projects_file_that_only_begins_alike_is_not_this_one(checkout, chat, search):
    header = "from __future__ import annotations\n\nfrom pathlib import Path\n"
    (checkout / "main.py").write_text(f"{header}print('the shop is open')\n")
    chat("Start a blog").write("/work/blog/main.py", header + FIRST + FIRST.upper())
    assert wrote(search("main.py:3")) == []
