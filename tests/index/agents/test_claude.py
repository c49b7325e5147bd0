import json
import os
from collections import Counter
from pathlib import Path

import pytest

from index.agents import AGENTS
from index.transcripts.events import ToolUse, Usage
from tests.support import SAMPLE_HOMES, readers
from tests.support.transcripts import new_id

CLAUDE = AGENTS["claude"]
EXPECTED = json.loads((SAMPLE_HOMES / "claude.expected.json").read_text())
SESSIONS = {key: expected for key, expected in EXPECTED["sessions"].items() if not expected["stub"]}


def text(words):
    return {"type": "text", "text": words}


def without_pastes(prompts, expected):
    for paste in expected["pasted"]:
        prompts = [prompt.replace(paste.strip(), "").strip() for prompt in prompts]
    return prompts


def full_id(prefix):
    return next(key for key in SESSIONS if key.startswith(prefix))


@pytest.fixture(scope="module")
def reads():
    return readers.read_home(CLAUDE, SAMPLE_HOMES / "claude")


@pytest.mark.parametrize("session_id", SESSIONS, ids=lambda key: key[:8])
def test_the_reader_gets_a_sample_session_right(reads, session_id):
    found, expected = reads[session_id], SESSIONS[session_id]
    assert found.thread.directory == expected["resume_dir"]
    assert found.thread.name == expected["custom_name"]
    assert found.thread.generated_title == (expected["title"] or expected["auto_name"])
    assert found.thread.scripted == expected["headless"]
    prompts = [words for role, kind, words in found.said if (role, kind) == ("user", "text")]
    assert without_pastes(prompts, expected) == expected["typed_inherited"] + expected["typed"]
    assert without_pastes(found.typed(), expected)[-len(expected["typed"]) :] == expected["typed"]
    assert [words for _, kind, words in found.said if kind == "answer"] == expected["answers"]
    assert found.tokens == expected["tokens"]["in_file"]["total"]
    assert found.tool_calls == expected["tool_calls"]["in_file"]
    assert not found.reading.skipped


@pytest.mark.parametrize("session_id", SESSIONS, ids=lambda key: key[:8])
def test_commands_are_given_as_they_were_typed(reads, session_id):
    # A command that starts a new session is written to the new file, and a fork copies its parent's.
    moved = {"/clear", "/branch", "/exit"}
    expected = SESSIONS[session_id]
    inherited = SESSIONS[expected["forked_from"]]["commands"] if expected["forked_from"] else []
    commands = [words for _, kind, words in reads[session_id].said if kind in ("command", "local")]
    assert [c for c in commands if c not in {*moved, *inherited}] == [c for c in expected["commands"] if c not in moved]


@pytest.mark.parametrize(
    "prefix",
    ["1b6f", "8d29", "f0e6", "057a", "403e"],
)
def test_only_a_fork_has_a_parent_and_inherited_messages(reads, prefix):
    found, parent = reads[full_id(prefix)], SESSIONS[full_id(prefix)]["forked_from"]
    assert found.thread.forked_from == parent
    assert any(message.inherited for message in found.messages) == bool(parent)


def test_subagent_files_belong_to_their_parent(reads):
    parent = full_id("d552")
    expected = SESSIONS[parent]
    subagents = [found for found in reads.values() if found.thread.subagent_of]
    files = sorted(str(Path(found.source.path).relative_to(SAMPLE_HOMES / "claude")) for found in subagents)
    assert files == expected["subagent_files"]
    assert {found.thread.subagent_of for found in subagents} == {parent}
    assert [words for found in subagents for role, _, words in found.said if role == "user"] == []
    assert sum(found.tokens for found in subagents) == expected["tokens"]["subagents"]["total"]
    assert sum((found.tool_calls for found in subagents), Counter()) == expected["tool_calls"]["subagents"]


def test_a_call_has_the_same_id_in_every_fork(reads):
    events = [event for found in reads.values() for event in found.events]
    tokens = {event.call_id: event.total for event in events if isinstance(event, Usage)}
    tools = {event.call_id for event in events if isinstance(event, ToolUse)}
    own = [expected["tool_calls"][scope] for expected in SESSIONS.values() for scope in ("own", "subagents")]
    assert sum(tokens.values()) == EXPECTED["token_total_all_sessions"]
    assert len(tools) == sum(sum(calls.values()) for calls in own)


def test_only_words_of_the_conversation_are_indexed(sample_home, find):
    sample_home("claude")
    holders = {
        "quokka": [],
        "zeppelin": [],
        "marmalade": [],
        "autovacuum": ["228f"],
        "heliotrope": ["228f"],
        "thanos": ["d552"],
        "idempotency": ["1b6f", "8d29"],
        "Valkey": ["2024"],
        "Retry-After": ["2024"],
        "byline.html": ["4734"],
    }
    assert holders.keys() == EXPECTED["only_in"].keys()
    assert {word: [key[:4] for key in find(f"{word},")] for word in holders} == holders


def test_keys_find_the_sample_session_before_its_fork(sample_home, find):
    sample_home("claude")
    assert find("codeowners,repos")[:2] == [full_id("1b6f"), full_id("8d29")]


def test_no_bytes_crash_the_reader(home):
    folder = home / ".claude" / "projects" / "-work"
    folder.mkdir(parents=True)
    for prefix in ("2024", "4734", "057a", "d552"):
        lines = (SAMPLE_HOMES / "claude" / SESSIONS[full_id(prefix)]["file"]).read_bytes().splitlines(keepends=True)
        spoken = [line for line in lines if not json.loads(line)["type"].startswith("api-request") and len(line) < 3000]
        (folder / f"{full_id(prefix)}.jsonl").write_bytes(b"".join(spoken))
    readers.check_no_bytes_crash(CLAUDE, home / ".claude")


def test_reading_on_from_any_point_equals_reading_afresh(home, session):
    transcript = session().turn("Profile the importer").tool("Bash", {"command": "make"}, "built")
    transcript.record(type="queue-operation", operation="enqueue", content="and the exporter")
    transcript.record(type="queue-operation", operation="remove").named("profiling").write("/work/shop/a.py")
    line = transcript.line("user", "Now tune it")
    transcript.raw(line).assistant("Tuned.").raw(line)
    assert readers.check_continuing_equals_fresh(CLAUDE, home / ".claude") > 30


class TestOldFormats:
    def test_a_summary_record_is_the_title_of_the_session_that_holds_its_leaf(self, session, search):
        leaf = new_id()
        transcript = session().record(type="summary", summary="Importer speed-up", leafUuid=leaf)
        transcript.record(type="summary", summary="Another session's walrus", leafUuid=new_id())
        transcript.user("Why is it slow?").assistant("It reads twice.", uuid=leaf)
        assert [result["title"] for result in search()["results"]] == ["Importer speed-up"]
        assert search("walrus")["results"] == []

    def test_a_file_of_summaries_alone_is_no_session(self, session, find):
        session().record(type="summary", summary="Importer speed-up", leafUuid=new_id())
        assert find() == []

    def test_sidechain_lines_count_for_the_session_but_not_as_typed(self, chat, find, typed):
        transcript = chat("Audit the importer")
        transcript.user("Search for walrus usages", isSidechain=True).assistant("Found a narwhal.", isSidechain=True)
        assert typed(transcript) == ["Audit the importer"]
        assert find("narwhal") == [transcript.id]

    def test_an_agent_file_beside_the_sessions_counts_for_its_parent(self, chat, session, find):
        parent = chat("Audit the importer")
        fields = {"isSidechain": True, "sessionId": parent.id, "agentId": "a1b2c3d"}
        session(session_id="agent-a1b2c3d").user("Look around", **fields).assistant("Found a narwhal.", **fields)
        assert find() == find("narwhal") == [parent.id]

    def test_a_warm_up_without_its_parent_is_not_listed(self, session, find):
        session(session_id="agent-a1b2c3d").user("Warmup", isSidechain=True, sessionId=new_id())
        assert find() == []

    @pytest.mark.parametrize("removal", [{}, {"content": "also the walrus"}], ids=["bare", "with text"])
    def test_a_mid_turn_prompt_that_is_only_in_the_queue_counts(self, chat, find, typed, removal):
        transcript = chat("Audit the importer")
        transcript.record(type="queue-operation", operation="enqueue", content="also the walrus")
        transcript.record(type="queue-operation", operation="remove", **removal).assistant("Both done.")
        assert typed(transcript) == ["Audit the importer", "also the walrus"]
        assert find("walrus") == [transcript.id]

    @pytest.mark.parametrize("order", [("dequeue", "user"), ("remove", "attachment"), ("attachment", "remove")])
    def test_a_queued_prompt_that_is_also_delivered_counts_once(self, chat, typed, order):
        transcript = chat("Audit the importer").record(type="queue-operation", operation="enqueue", content="and more")
        for step in order:
            if step == "user":
                transcript.user("and more")
            elif step == "attachment":
                transcript.record(type="attachment", attachment={"type": "queued_command", "prompt": "and more"})
            else:
                transcript.record(type="queue-operation", operation=step)
        assert typed(transcript) == ["Audit the importer", "and more"]


INJECTED = {
    "reminder": "<system-reminder>Mind the walrus.</system-reminder>",
    "opened file": "<ide_opened_file>The user opened walrus.py in the IDE.</ide_opened_file>",
    "selection": "<ide_selection>The user selected walrus</ide_selection>",
    "command output": "<local-command-stdout>\x1b[1mwalrus\x1b[0m</local-command-stdout>",
    "caveat": "Caveat: The messages below were generated by the user while running walrus commands.",
    "hook": "<user-prompt-submit-hook>walrus</user-prompt-submit-hook>",
    "skill": "Base directory for this skill: /skills/walrus\n\n# Walrus",
    "interrupt": "[Request interrupted by user for walrus use]",
}


class TestInjectedText:
    def test_each_block_is_judged_alone(self, session, find, typed):
        blocks = [text(injected) for injected in INJECTED.values()]
        transcript = session().user([*blocks, text("Audit the importer"), *blocks]).assistant("Done.")
        assert typed(transcript) == ["Audit the importer"]
        assert find("walrus") == []

    @pytest.mark.parametrize(
        "layout", ["{0}\nAudit the importer", "Audit the importer\n{0}", "{0}Audit the importer{0}"]
    )
    def test_a_reminder_in_the_same_block_goes(self, session, typed, layout):
        assert typed(session().turn(layout.format(INJECTED["reminder"]))) == ["Audit the importer"]

    @pytest.mark.parametrize(
        "prompt",
        [
            "Why does <system-reminder> show up in my titles?",
            "<div>hello</div> is not centred",
            "<command-line> parsing is broken",
            "Explain what <task-notification> means",
        ],
    )
    def test_typed_text_that_only_looks_injected_stays(self, session, typed, prompt):
        assert typed(session().turn(prompt)) == [prompt]

    def test_meta_records_attachments_and_request_logs_are_not_indexed(self, chat, find):
        transcript = chat("Audit the importer").user("The walrus skill's body", isMeta=True)
        transcript.record(type="attachment", attachment={"type": "instructions", "content": "walrus"})
        transcript.record(type="api-request-blob", message={"role": "user", "content": "walrus"})
        transcript.tool("Read", {"file_path": "a.py"}, f"print(1)\n{INJECTED['reminder']}")
        assert (find("walrus"), find("importer")) == ([], [transcript.id])

    @pytest.mark.parametrize(
        ("content", "fields"),
        [
            ("<bash-stdout>walrus</bash-stdout><bash-stderr></bash-stderr>", {}),
            ("<task-notification><task-id>1</task-id><result>walrus</result></task-notification>", {}),
            ("The walrus task ended", {"origin": {"kind": "task-notification"}}),
            ("We spoke of a walrus", {"isCompactSummary": True}),
            ("This session is being continued from a previous conversation about a walrus", {}),
        ],
    )
    def test_output_and_summaries_are_searched_but_not_typed(self, chat, find, typed, content, fields):
        transcript = chat("Audit the importer").user(content, **fields)
        assert typed(transcript) == ["Audit the importer"]
        assert find("walrus") == [transcript.id]

    def test_a_session_of_housekeeping_alone_is_a_stub(self, session, find):
        transcript = session().user(INJECTED["caveat"], isMeta=True).user("<command-name>/clear</command-name>")
        transcript.user("<local-command-stdout></local-command-stdout>")
        assert find() == []


class TestDirectory:
    def test_a_cd_in_the_shell_does_not_move_the_session(self, chat, search):
        chat("Audit the importer").user("and here", cwd="/work/shop/src")
        assert search()["results"][0]["directory"] == "/work/shop"

    def test_the_last_relocation_wins(self, chat, search):
        transcript = chat("Audit the importer").record(type="relocated", relocatedCwd="/work/etl")
        transcript.record(type="relocated", relocatedCwd="/work/blog")
        assert search()["results"][0]["directory"] == "/work/blog"

    @pytest.mark.parametrize(
        "repository",
        [
            "/work/shop",
            "/work/🛒 shop",
            "/work/" + "deep/" * 45 + "shop",
        ],
    )
    def test_a_worktree_session_filed_under_its_repository_resumes_there(self, home, session, search, repository):
        transcript = session().user("Audit the importer", cwd=f"{repository}/.claude/worktrees/audit")
        transcript.record(type="worktree-state", worktreeSession={"originalCwd": repository})
        slug = "".join(c if c.isascii() and c.isalnum() else "-" * (1 + (ord(c) > 0xFFFF)) for c in repository)
        transcript.path.parent.rename(home / ".claude" / "projects" / (slug[:200] + "-1x2y3z" * (len(slug) > 200)))
        assert search()["results"][0]["directory"] == repository


def exchange(transcript, prompt, parent):
    """The prompt's text is also its uuid, and its reply's is that with a `+`."""
    return transcript.user(prompt, uuid=prompt, parentUuid=parent).assistant(
        "Ok.", uuid=f"{prompt}+", parentUuid=prompt
    )


@pytest.mark.parametrize(
    ("turns", "kept"),
    [
        ([("a", None), ("b", "a+"), ("c", "b+"), ("d", "a+")], "ad"),
        ([("a", None), ("b", "a+"), ("c", "a+"), ("d", "a+")], "ad"),
        ([("a", None), ("b", None)], "b"),
        ([("a", None), ("b", "a+"), ("c", None)], "abc"),
        ([("a", None), ("b", "a+"), ("c", "lost")], "abc"),
        ([("a", None), ("b", "a+"), ("c", "a+"), ("d", "b+")], "abcd"),
    ],
    ids=["two turns", "twice", "first turn", "new root", "lost parent", "two terminals"],
)
def test_only_rewound_turns_are_left_out(session, answers, rebuilt, typed, monkeypatch, turns, kept):
    monkeypatch.setattr("index.refresh.jobs.CONTINUE_FROM_BYTES", 0)
    transcript = session()
    for prompt, parent in turns:
        exchange(transcript, prompt, parent)
        listed = answers()
    assert typed(transcript) == list(kept)
    assert listed == rebuilt()
    assert (listed[""]["results"][0]["turns"], listed["tokens"]["total"]) == (len(kept), 15 * len(turns))


@pytest.mark.parametrize(("marked", "kept"), [("c", "cd"), ("d", "abcd")], ids=["rewind", "broken chain"])
def test_a_new_root_undoes_all_turns_if_the_client_marks_it(
    session, answers, rebuilt, typed, monkeypatch, marked, kept
):
    monkeypatch.setattr("index.refresh.jobs.CONTINUE_FROM_BYTES", 0)
    transcript = session()
    for prompt, parent in [("a", None), ("b", "a+"), ("c", None), ("d", "c+")]:
        transcript.user(prompt, uuid=prompt, parentUuid=parent)
        answers()
        if prompt == marked:
            transcript.record(type="last-prompt", leafUuid="00000000-0000-0000-0000-000000000000", explicit=True)
        transcript.assistant("Ok.", uuid=f"{prompt}+", parentUuid=prompt)
    assert typed(transcript) == list(kept)
    assert answers() == rebuilt()
    assert answers()[""]["results"][0]["turns"] == len(kept)


def test_a_command_is_a_turn_only_if_it_went_to_the_model(session, search):
    command = "<command-name>/sandbox</command-name>"
    session().user(command).user("<local-command-stdout>On</local-command-stdout>")
    interrupted = session().user(command).user("The instructions.", isMeta=True)
    assert [(result["session_id"], result["turns"]) for result in search()["results"]] == [(interrupted.id, 1)]


def test_a_channel_prompt_that_arrives_during_a_turn_is_typed(chat, typed):
    prompt = '<channel source="plugin:discord:discord" user="dev">\nand the docs\n</channel>'
    queued = {"type": "queued_command", "prompt": prompt, "origin": {"kind": "channel"}}
    assert typed(chat("fix it").record(type="attachment", attachment=queued)) == ["fix it", "and the docs"]


def test_a_queued_prompt_that_the_client_died_with_is_kept_once(session, typed):
    def queue(chat, operation, **content):
        return chat.record(type="queue-operation", operation=operation, **content)

    chat = session().turn("first")
    queue(queue(queue(chat, "enqueue", content="delivered"), "enqueue", content="lost"), "dequeue").turn("delivered")
    queue(queue(chat.turn("after the crash"), "enqueue", content="taken back"), "popAll")
    assert typed(chat) == ["first", "delivered", "lost", "after the crash"]


def test_an_advisors_result_is_searched_and_is_no_damage(session, find, cli):
    advice = {"type": "advisor_tool_result", "content": {"type": "advisor_result", "text": "Mind the walrus."}}
    chat = session().user("plan it")
    chat.raw(chat.line("assistant", [advice]))
    assert (find("walrus"), cli("doctor", "--json").json["skipped"]["lines"]) == ([chat.id], [])


def test_a_background_session_is_not_open_elsewhere(home):
    for kind in ("bg", "interactive"):
        readers.write_lines(home / "sessions" / f"{kind}.json", [{"pid": os.getpid(), "sessionId": kind, "kind": kind}])
    assert AGENTS["claude"].live_sessions(str(home)) == {"interactive"}


def test_remote_control_is_no_script_and_its_link_finds_the_session(session, cli, find):
    chat = session().user("Round the total", entrypoint="sdk-cli").assistant("Done.", entrypoint="sdk-cli")
    chat.record(type="bridge-session", bridgeSessionId="cse_01WgFCShRXjGwSdXf3jBheMW")
    assert find("https://claude.ai/code/session_01WgFCShRXjGwSdXf3jBheMW") == [chat.id]
    assert chat.id in cli("resume", "--print", "claude.ai/code/session_01WgFCShRXjGwSdXf3jBheMW?from=app").out
    assert "[automated]" not in cli("timeline").out
