"""`search` without Claude, and `timeline`, which shares its filters."""

import json
import os
import re
from datetime import UTC, datetime, timedelta

import pytest

from claude_find.cli import main
from tests.support.transcripts import START

TOKEN = "ghp_" + "a1B2" * 9


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


@pytest.fixture
def pelicans(session, home):
    """Sessions by label, newest first. Each mentions a pelican."""
    (home / "shop" / ".git").mkdir(parents=True)
    sessions = {
        "today": session(home / "shop", at=ago(hours=1)).write(home / "shop/src/cart.py"),
        "subfolder": session(home / "shop/api", at=ago(days=3), branch="fix/vat").write(home / "shop/minicart.py"),
        "worktree": session(home / "shop/.claude/worktrees/vat", at=ago(days=10), branch="fix/vat"),
        "old": session(home / "shopping", at=datetime(2020, 3, 25, 12, tzinfo=UTC)),
    }
    sessions["old"].tool("Read", {"file_path": str(home / "shop/src/cart.py")})
    return {label: transcript.turn(f"the pelican of {label}").id for label, transcript in sessions.items()}


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ("agent:claude-code", "today subfolder worktree old"),
        ("agent:codex", ""),
        ("agent:codex agent:claude", "today subfolder worktree old"),
        ("project:shop", "today subfolder worktree"),
        ("project:~/shop", "today subfolder worktree"),
        ("project:./shopping", "old"),
        ("since:12h", "today"),
        ("since:7d", "today subfolder"),
        ("since:yesterday", "today"),
        ("until:7d", "worktree old"),
        ("until:2020-03-24", ""),
        ("since:2020-03-25 until:2020-03-25", "old"),
        ("branch:fix/vat", "subfolder worktree"),
        ("branch:fix/vat since:7d", "subfolder"),
        ("file:cart.py", "today"),
        ("file:src/cart.py", "today"),
        ("file:~/shop/minicart.py", "subfolder"),
    ],
)
def test_a_filter_means_the_same_as_a_flag_in_a_query_and_in_the_timeline(cli, find, pelicans, filters, expected):
    ids = [pelicans[label] for label in expected.split()]
    flags = [f"--{word.replace(':', '=')}" for word in filters.split()]
    assert set(find("pelican", *flags)) == set(find(f"pelican {filters}")) == set(ids)
    assert find(*flags) == find(filters) == cli("timeline", "--json", *flags).ids == ids


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("--workspace shopping", "old"), ("--days 5", "today subfolder"), ("--here", "today subfolder worktree")],
)
def test_filters_that_are_only_flags(cli, find, pelicans, home, flags, expected):
    (home / "shop/docs").mkdir()
    os.chdir(home / "shop/docs")
    ids = [pelicans[label] for label in expected.split()]
    assert set(find("pelican", *flags.split())) == set(ids)
    assert cli("timeline", "--json", *flags.split()).ids == ids


def test_filters_apply_before_the_shortlist_is_cut(find, session):
    for _ in range(3):
        session().turn("pelican pelican pelican")
    faint = session("/work/blog").turn("a long story about many things, one of which was a pelican")
    assert find("pelican", "--limit=1") != [faint.id]
    assert find("pelican", "--limit=1", "--project=blog") == [faint.id]


@pytest.mark.parametrize(
    "pasted",
    [
        "cannot open file:///srv/pelican.txt",
        "error: unknown option '--pelican' (see \"git help: usage)",
        "pelican.cpp:12: no match for project::build",
        "403 from pelican for user agent:curl/8.1",
    ],
)
def test_a_pasted_error_finds_its_session(find, session, pasted):
    session().turn("something else")
    wanted = session().turn(f"I get this: {pasted}")
    assert find(pasted)[0] == wanted.id


def test_the_json_document(cli, session, home):
    transcript = session(home).turn("feed the pelican", "The pelican is fed.").write(home / "pelican.md")
    transcript.assistant("Noted.").named("zoo")
    os.utime(transcript.path, (1_800_000_000, 1_800_000_000))
    run = cli("--json", "--no-llm", "pelican.md", "pelican")
    document = run.json
    (result,) = document.pop("results")
    assert (run.code, run.err) == (0, "")
    assert document == {
        "query": "pelican.md pelican",
        "mode": "lexical",
        "ranked_by": "local",
        "match": "good",
        "searches": [],
        "notes": [],
    }
    expected = {
        "agent": "claude",
        "session_id": transcript.id,
        "name": "zoo",
        "directory": str(home),
        "directory_exists": True,
        "home": str(home / ".claude"),
        "session_file": str(transcript.path),
        "modified": "2027-01-15T08:00:00+00:00",
        "started": "2026-03-02T09:00:01+00:00",
        "last_active": "2026-03-02T09:00:05+00:00",
        "branch": "main",
        "turns": 1,
        "archived": False,
        "live": False,
        "kept": False,
        "resumable": True,
        "resume_command": f"cd {home} && claude --resume {transcript.id}",
        "score": 100,
        "reason": None,
        "files": [str(home / "pelican.md")],
    }
    assert {key: result[key] for key in expected} == expected
    assert result["title"]
    assert 1 <= len(result["excerpts"]) <= 3
    assert all(excerpt.keys() == {"role", "text", "time", "turn"} for excerpt in result["excerpts"])


def test_print_is_implied_in_a_pipe_and_gives_each_fact(cli, session, home):
    (home / "zoo").mkdir()
    transcript = session(home / "zoo", at=ago(days=3, hours=1)).turn("Feed the birds", "The pelican wants herring.")
    run = cli("--no-llm", "pelican")
    assert run == cli("--no-llm", "pelican", "--print")
    heading, excerpt, command = map(str.strip, run.out.splitlines())
    assert all(fact in heading for fact in ("100", "claude", "Feed the birds", "3d", "zoo"))
    assert "The pelican wants herring." in excerpt
    assert command == f"cd {home / 'zoo'} && claude --resume {transcript.id}"


@pytest.mark.parametrize(("exists", "said"), [(True, "(exists)"), (False, "(no longer exists)")])
def test_a_result_leads_with_the_file_that_was_asked_for(cli, session, home, exists, said):
    session(home).turn("plan the rollout").write(home / "rollout.md").write(home / "deploy.py")
    if exists:
        (home / "rollout.md").touch()
    run = cli("--no-llm", "the md file we wrote about the rollout")
    assert f"rollout.md {said}" in run.out.splitlines()[0]


@pytest.mark.parametrize(
    ("flags", "count"), [("", 25), ("--limit 27", 27), ("--top 2", 2), ("--limit 3 --top 9", 3), ("--limit 99", 28)]
)
def test_limit_and_top(cli, find, session, flags, count):
    for number in range(28):
        session().turn(f"pelican number {number}")
    assert len(find("pelican", *flags.split())) == len(find(*flags.split())) == count
    assert len(cli("timeline", "--json").ids) == 28


def test_exclude_leaves_out_sessions_that_hold_a_word(find, session):
    plain = session().turn("pelican")
    herring, sprat = session().turn("pelican", "It eats Herring."), session().turn("pelican and sprat")
    assert set(find("pelican", "--exclude", "herring")) == {plain.id, sprat.id}
    assert set(find("--exclude", "sprat")) == {plain.id, herring.id}
    assert find("pelican", "--exclude", "herring", "--exclude", "sprat") == [plain.id]


def test_finding_nothing_exits_1_and_says_that_no_word_occurs(cli, claude, pelicans):
    run, as_json = cli("xylophone", "--no-second-search"), cli("xylophone", "--no-second-search", "--json")
    assert (run.code, run.out) == (1, "")
    assert "None of the query's words" in run.err
    assert (as_json.code, as_json.ids) == (1, [])
    assert as_json.json["notes"] == as_json.err.splitlines() == run.err.splitlines()
    assert claude.calls == []


@pytest.mark.parametrize("words", [["pelican"], [], ["timeline"], ["resume", "abcd"]])
def test_no_history_gets_one_sentence_with_the_next_step(cli, words):
    run = cli(*words)
    assert (run.code, run.out) == (1, "")
    (sentence,) = run.err.splitlines()
    assert "--demo" in sentence


@pytest.mark.parametrize("mode", ["semantic", "hybrid"])
def test_a_mode_that_needs_meaning_says_how_to_turn_it_on(cli, pelicans, mode):
    run = cli("--json", "pelican", "--mode", mode)
    assert (run.code, run.json["error"]) == (1, "semantic_off")
    assert "index --semantic" in run.err


@pytest.mark.parametrize("words", [["--reindex"], ["index", "--full"], ["--reindex", "--no-llm", "pelican"]])
def test_a_rebuild_replaces_the_index(cli, find, session, home, monkeypatch, words):
    monkeypatch.setenv("CLAUDE_FIND_CACHE_DIR", str(home / "cache"))
    transcript = session().turn("pelican")
    find("pelican")
    path = home / "cache/session-index.json"
    path.write_text(path.read_text().replace('"main"', '"mane"'))
    assert cli("resolve", transcript.id).json["branch"] == "mane"
    run = cli(*words)
    assert run.code == 0
    assert (transcript.id in run.out) == ("pelican" in words)
    assert cli("resolve", transcript.id).json["branch"] == "main"


@pytest.mark.parametrize(("flags", "shown"), [([], True), (["-q"], False), (["--quiet"], False)])
def test_progress_goes_to_stderr_unless_quiet(capsys, pelicans, monkeypatch, flags, shown):
    monkeypatch.setattr("claude_find.term.progress._PATIENCE_SECONDS", 0)
    assert main.run(["index", "--json", *flags]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["sessions"] == 4
    assert ("Indexing" in err) == shown


def test_the_demo_is_apart_from_the_persons_history_and_from_claude(cli, find, claude, pelicans):
    run = cli("--demo", "--json", "webhook")
    assert (run.code, run.json["ranked_by"]) == (0, "local")
    assert set(cli("--demo", "timeline", "--json").ids).isdisjoint(pelicans.values())
    assert cli("timeline", "--json").ids == list(pelicans.values())
    resumed = cli("--demo", "resume", run.ids[0])
    assert (resumed.code, resumed.out) == (0, run.json["results"][0]["resume_command"] + "\n")
    assert claude.runs == []


@pytest.mark.parametrize("words", [["keep"], ["setup", "skill"]])
def test_the_demo_refuses_what_would_change_something(cli, pelicans, home, words):
    before = set(home.rglob("*"))
    run = cli("--demo", *words)
    assert run.code == 2
    assert "--demo" in run.err
    assert set(home.rglob("*")) == before


def test_inside_an_agent_its_session_is_left_out_and_claude_is_not_asked(cli, claude, pelicans, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", pelicans["today"])
    for words in (["pelican"], [], ["timeline"]):
        assert set(cli("--json", *words).ids) == set(pelicans.values()) - {pelicans["today"]}
        assert set(cli("--json", *words, "--include-current").ids) == set(pelicans.values())
    assert cli("resolve", pelicans["today"]).code == 0
    assert claude.runs == []
    claude.scores(s1=90)
    assert cli("--json", "--llm", "pelican").json["ranked_by"] == "claude"


@pytest.mark.parametrize(
    ("agent", "variable"),
    [
        ("codex", "CODEX_THREAD_ID"),
        ("gemini", "GEMINI_SESSION_ID"),
        ("pi", "PI_SESSION_ID"),
        ("copilot", "COPILOT_AGENT_SESSION_ID"),
    ],
)
def test_other_agents_name_their_session_too(cli, sample_home, monkeypatch, agent, variable):
    sample_home(agent)
    current, *others = cli("timeline", "--json").ids
    monkeypatch.setenv(variable, current)
    assert cli("timeline", "--json").ids == others


def test_inside_an_agent_secrets_are_masked(cli, session, monkeypatch):
    transcript = session().turn(f"the pelican deploys with {TOKEN}")
    assert TOKEN in cli("show", transcript.id, "--no-redact").out
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "another")
    for words in (["show", transcript.id], ["pelican"], ["--json", "pelican"], ["timeline"]):
        run = cli(*words)
        assert "pelican" in run.out
        assert TOKEN not in run.out


def test_listings_go_by_the_last_message_and_not_by_the_files_time(cli, find, session):
    newer, older = session(at=START + timedelta(days=1)).turn("newer"), session().turn("older")
    os.utime(newer.path, (1, 1))
    assert find() == cli("timeline", "--json").ids == [newer.id, older.id]
    assert cli("timeline", "--json", "--limit=1").ids == [newer.id]


@pytest.mark.parametrize(
    ("flags", "outline"),
    [
        ([], "2026-03-03 gamma 2026-03-02 beta alpha"),
        (["--group-by=project"], "/work/shop gamma alpha /work/blog beta"),
        (["--group-by=agent"], "claude gamma beta alpha"),
        (["--group-by=none"], "gamma beta alpha"),
    ],
)
def test_timeline_groups(cli, session, flags, outline):
    for word, project, hours in [("alpha", "shop", 0), ("beta", "blog", 1), ("gamma", "shop", 24)]:
        session(f"/work/{project}", at=START + timedelta(hours=hours)).turn(f"work on {word}")
    assert re.findall(r"^\S+|alpha|beta|gamma", cli("timeline", *flags).out, re.MULTILINE) == outline.split()


def test_each_id_in_the_timeline_resolves_to_one_session(cli, sample_home):
    for agent in ("codex", "opencode", "pi"):
        sample_home(agent)
    shown = [line.split()[0] for line in cli("timeline", "--group-by=none").out.splitlines()]
    resolved = [json.loads(cli("resolve", "--agent=all", ref).out).get("session_id") for ref in shown]
    assert resolved == cli("timeline", "--json").ids != []
