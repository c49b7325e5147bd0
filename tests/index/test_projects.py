"""One matcher decides `exclude_projects`, `--project` and `--here`."""

import json
import shutil
import sys
import unicodedata
from pathlib import Path

import pytest

from claude_find import folders
from index.exclusions import Exclusions, Place
from index.hashes import path_sha256
from index.projects import Move
from tests.support.checks import everything_in


def exclude(*patterns):
    path = Path(folders.config_file())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"exclude_projects = {json.dumps(patterns)}")


def add_worktree(git_dir, folder):
    """The two files that `git worktree add` links a worktree with."""
    (git_dir / "worktrees" / folder.name).mkdir(parents=True)
    (git_dir / "worktrees" / folder.name / "gitdir").write_text(f"{folder}/.git\n")
    (folder / "src").mkdir(parents=True)
    (folder / ".git").write_text(f"gitdir: {git_dir}/worktrees/{folder.name}\n")


@pytest.fixture(autouse=True)
def disk(home):
    add_worktree(home / "clients/acme/.git", home / "trees/hotfix")
    add_worktree(home / "clients/bare.git", home / "trees/release")
    (home / "link").symlink_to(home / "clients")


@pytest.mark.parametrize(
    ("pattern", "directory"),
    [
        ("clients/acme", "~/clients/acme/src"),
        ("clients/ac*/", "~/clients/acme"),
        ("ACME", "~/clients/acme"),
        ("~/clients/acme/**", "~/clients/acme"),
        ("clients/acme/**", "~/trees/hotfix"),
        ("$HOME/clients/acme", "~/clients/acme"),
        ("~/link/acme", "~/clients/acme"),
        ("~/lin*/acme", "~/clients/acme"),
        ("link/acme", "~/clients/acme"),
        ("~/clients/acme", "~/link/acme/src"),
        ("acme", "~/trees/hotfix"),
        ("~/link/acme", "~/trees/hotfix/src"),
        ("~/clients/acme/src", "~/trees/hotfix/src"),
        ("~/clients/bare", "~/trees/release"),
        ("~/clients/acme", "~/.codex/worktrees/1f2e/acme"),
        (unicodedata.normalize("NFD", "/work/café"), "/work/café"),
        ("café", unicodedata.normalize("NFD", "/work/café")),
        ("c:\\Code\\app", "C:\\code\\App\\src"),
        ("C:/code/app", "c:\\code\\app"),
        ("/work/[id]", "/work/[id]"),
    ],
)
def test_what_project_selects_an_exclusion_removes(cli, find, session, home, pattern, directory):
    secret = session(directory.replace("~", str(home))).turn("pelican tariffs")
    other = session(home / "clients-old/bacme").turn("pelican")
    assert find("pelican", "--project", pattern) == [secret.id]
    exclude(pattern)
    assert find("pelican") == [other.id]
    assert "tariffs" not in cli("pelican", "--show-prompt").out
    assert "tariffs" not in everything_in(Path(folders.cache_folder()))


def test_a_claude_session_that_went_into_an_excluded_folder_is_excluded(find, session, home):
    session(home).turn("pelican").user("tariffs", cwd=str(home / "clients/acme/src"))
    other = session(home).turn("pelican").user("beaks", cwd=str(home / "blog"))
    exclude("~/clients/acme")
    assert find("pelican") == [other.id]
    assert "tariffs" not in everything_in(Path(folders.cache_folder()))


@pytest.mark.parametrize(("platform", "found"), [("linux", 1), ("darwin", 0)])
def test_letter_case_in_a_path_counts_only_where_the_disk_minds_it(find, session, monkeypatch, home, platform, found):
    monkeypatch.setenv("CLAUDE_FIND_CONFIG_DIR", str(home / "config"))
    session("/work/acme").turn("pelican")
    find("pelican")
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    exclude("/Work/Acme")
    assert len(find("pelican")) == found


@pytest.mark.parametrize("excluded_first", [True, False])
def test_an_exclusion_outlives_the_worktree_the_cache_and_the_transcript(cli, find, session, home, excluded_first):
    secret = session(home / "trees/hotfix/src").turn("pelican tariffs")
    assert cli("keep").code == 0
    if excluded_first:
        shutil.rmtree(folders.cache_folder())
        next(Path(folders.data_folder()).glob("*aliases*")).unlink()
        exclude("~/clients/acme")
        assert find("pelican") == []
    shutil.rmtree(home / "trees")
    shutil.rmtree(home / "clients/acme/.git/worktrees")
    exclude("~/clients/acme")
    for step in (lambda: cli("index", "--full"), lambda: shutil.rmtree(folders.cache_folder()), secret.path.unlink):
        step()
        assert find("pelican") == []
        assert "tariffs" not in everything_in(Path(folders.cache_folder()))
    exclude()
    assert find("pelican", "--project", "~/clients/acme") == [secret.id]


def test_here_includes_sessions_recorded_through_a_symlink(find, session, home, monkeypatch):
    linked = session(home / "link/acme").turn("pelican")
    session().turn("pelican")
    monkeypatch.chdir(home / "trees/hotfix")
    assert find("pelican", "--here") == [linked.id]


def test_doctor_names_an_exclusion_that_matches_nothing(cli, session, home):
    session(home / "clients/acme").turn("pelican")
    exclude("./clients/acme", "clients/amce")
    findings = [found for found in cli("doctor", "--json").json["findings"] if "exclude_projects" in found["detail"]]
    assert [found["detail"] for found in findings] == ["'clients/amce' in exclude_projects matches no session."]


def test_a_move_made_during_a_run_also_holds_for_other_machines():
    exclusions = Exclusions(["/work/acme"])
    places = [Place("/old/shop", may_be_remote=True)]
    assert not exclusions.matching(places)
    exclusions.moves = [Move("/old/shop", "/work/acme/shop", 1)]
    assert exclusions.matching(places)


def test_a_hashed_directory_is_excluded_by_a_folder_above_it(home):
    (api := home / "clients" / "acme" / "api").mkdir(parents=True)
    exclusions = Exclusions([str(home / "clients")])
    assert exclusions.matching([Place(path_sha256(str(api)), "sha256")])
    assert not exclusions.matching([Place(path_sha256(str(home / "shop")), "sha256")])


@pytest.mark.parametrize("pattern", ["~/clients/acme", "acme"])
@pytest.mark.parametrize(
    ("tool", "arguments", "output"),
    [
        ("Read", {"file_path": "HOME/clients/acme/plan.md"}, ""),
        ("Edit", {"file_path": "acme/src/plan.md", "old_string": "a", "new_string": "b"}, ""),
        ("Grep", {"pattern": "price", "path": "acme"}, ""),
        ("Grep", {"pattern": "price"}, "other/a.py:1:price\nacme/b.py:7:price"),
        ("Bash", {"command": "cat ~/clients/acme/plan.md | head"}, ""),
        ("Bash", {"command": 'cd other && diff a.md "../acme/the plan.md"'}, ""),
        ("Bash", {"command": "git -C acme log"}, ""),
        ("Bash", {"command": "grep -rh price acme"}, ""),
        ("Bash", {"command": "cat */notes.md"}, ""),
        ("Bash", {"command": "git diff"}, "--- a/acme/a.py\n+++ b/acme/a.py\n+price"),
        ("Grep", {"pattern": "price"}, "Found 1 file\nacme/a.py"),
        ("exec", [{"cmd": "ls", "workdir": "acme"}], ""),
        ("Bash", {"command": "python -c \"print(open('acme/plan.md').read())\""}, ""),
        ("Bash", {"command": "cat $HOME/shortcut/plan.md"}, ""),
    ],
)
def test_a_session_that_used_an_excluded_file_is_excluded(cli, find, session, home, pattern, tool, arguments, output):
    (home / "shortcut").symlink_to(home / "clients/acme")
    arguments = json.loads(json.dumps(arguments).replace("HOME/clients", f"{home}/clients"))
    private = session(home / "clients").turn("pelican walrus").tool(tool, arguments, output)
    public = session(home / "clients").turn("pelican, as for acme")
    public.tool("Bash", {"command": "grep -c 'for acme' other/notes.md; curl https://example.com/acme/x"})
    exclude(pattern)
    assert find("pelican") == [public.id]
    assert b"walrus" not in (home / ".cache/claude-find/session-index.json").read_bytes()
    assert "used a file of one" in cli("doctor", private.id).out


def test_an_attached_file_of_an_excluded_project_excludes_the_session(find, session):
    attachment = {"type": "file", "filename": "/work/acme/plan.md"}
    session("/work").turn("pelican").record(type="attachment", attachment=attachment, cwd="/work")
    exclude("/work/acme")
    assert find("pelican") == []


def test_forks_and_copies_of_an_excluded_session_are_excluded(find, session):
    parent, other = session("/work/acme").turn("pelican"), session().turn("pelican")
    fork = session().user("pelican", forkedFrom={"sessionId": parent.id}).turn("go on")
    session().user("pelican", forkedFrom={"sessionId": fork.id}).turn("go on")
    session("/work/elsewhere", parent.id).turn("pelican")
    exclude("/work/acme")
    assert find("pelican") == [other.id]


def test_a_session_is_excluded_however_many_folders_it_was_in_before(find, session):
    transcript = session("/work").turn("pelican")
    for folder in [*range(120), "acme", "last"]:
        transcript.directory = f"/work/{folder}"
        transcript.turn("go on")
    assert find("pelican") == [transcript.id]
    exclude("/work/acme")
    assert find("pelican") == []


def test_a_session_with_no_folder_is_excluded_by_any_pattern(cli, find, session):
    nowhere = session().user("pelican", cwd="").assistant("Done.", cwd="")
    assert find("pelican") == [nowhere.id]
    exclude("/work/acme")
    assert find("pelican") == []
    assert "Its folder is not known" in cli("doctor", nowhere.id).out
    assert "matches no session" in cli("doctor").out


def test_a_session_is_excluded_with_a_subagent_that_used_an_excluded_file(find, session):
    parent, other = session("/work").turn("pelican"), session("/work").turn("pelican")
    subagent = session("/work", parent.id)
    subagent.path = parent.path.with_suffix("") / "subagents" / "agent-a1.jsonl"
    subagent.path.parent.mkdir(parents=True)
    subagent.turn("look around").tool("Read", {"file_path": "/work/acme/plan.md"})
    exclude("/work/acme")
    assert find("pelican") == [other.id]


@pytest.mark.parametrize("held_bytes", [0, 10**9])
def test_a_growing_transcript_leaves_the_index_once_it_uses_an_excluded_file(find, session, monkeypatch, held_bytes):
    monkeypatch.setattr("index.refresh.jobs.CONTINUE_FROM_BYTES", 0)
    monkeypatch.setattr("index.refresh.jobs._HELD_BYTES", held_bytes)
    exclude("/work/acme")
    transcript = session("/work").turn("pelican")
    assert find("pelican") == [transcript.id]
    transcript.tool("Read", {"file_path": "/work/acme/plan.md"})
    assert find("pelican") == []
    assert find("--reindex", "pelican") == []
