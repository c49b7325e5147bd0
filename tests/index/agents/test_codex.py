import fcntl
import json
import os
import tracemalloc

import pytest

from index.agents.base import Caller
from index.agents.codex import Codex
from index.transcripts.events import Message, ReadContext, StartOver, Usage
from tests.support import readers

codex = Codex()

ID = "01a2aba1-0000-7000-8000-000000000001"
PARENT = "01a2ab9d-ee62-78f1-b2e9-75ef270c895d"
FORK = "01a2ab9e-fcbb-7ea0-962e-2f0a23052e61"
REWOUND = "01a2ab9f-286c-7cb2-bc07-ef1517e01d0a"
ARCHIVED = "01a2aba1-2272-7712-8d97-faee66864811"
PATCH = "*** Begin Patch\n*** Add File: a.md\n+hi\n*** Update File: b.py\n*** Move to: c.py\n*** End Patch"


def line(kind, second=0, **payload):
    return {"timestamp": f"2026-12-25T06:00:{second:02}Z", "type": kind, "payload": payload}


def header(**fields):
    return line("session_meta", **{"id": ID, "cwd": "/work", **fields})


def event(kind, **fields):
    return line("event_msg", type=kind, **fields)


def item(kind, **fields):
    return line("response_item", type=kind, **fields)


def prompt(text, **fields):
    return event("user_message", message=text, **fields)


def sent(role, text):
    return item("message", role=role, content=[{"type": "input_text", "text": text}])


def running_total(tokens):
    return event("token_count", info={"total_token_usage": {"input_tokens": tokens}})


@pytest.fixture
def path(home):
    return home / "codex/sessions" / f"rollout-2026-12-25T06-00-00-{ID}.jsonl"


@pytest.fixture
def rollout(path):
    return lambda *lines, **fields: readers.read_records(codex, path, [header(**fields), *lines])


@pytest.fixture
def sample(sample_home):
    return sample_home("codex")


@pytest.mark.parametrize("check", readers.HOME_CHECKS)
def test_sample_home(sample, check):
    check(codex, sample)


def test_damage_costs_no_turn(sample):
    readers.check_damage_costs_no_turn(codex, sample, REWOUND)


def test_continuing_equals_fresh(sample):
    assert readers.check_continuing_equals_fresh(codex, sample) > 500


def test_a_fork_by_reference_is_indexed_without_its_parents_turns(sample):
    reads = readers.read_home(codex, sample)
    assert reads[FORK].typed(inherited=True) == []


def test_a_fork_that_refers_to_itself_ends(rollout):
    found = rollout(prompt("again"), history_base={"thread_id": ID})
    assert [message.text for message in codex.referred_history(found.source)] in ([], ["again"])


def test_a_second_rewind_can_take_back_the_first(sample):
    second = sample / "sessions" / f"rollout-2026-12-25T04-00-00-{REWOUND}_{ID}.jsonl"
    base = {"thread_id": REWOUND, "end_ordinal_exclusive": 19}
    readers.write_lines(second, [header(id=REWOUND, history_base=base), prompt("third try") | {"ordinal": 20}])
    found = readers.read_home(codex, sample)[REWOUND]
    assert found.typed() == ["The RSS feed shows relative links, fix it", "third try"]
    assert (found.tokens, found.source.path) == (6240, str(second))


def test_shell_escapes_summaries_and_reports(sample):
    said = [said for found in readers.read_home(codex, sample).values() for said in found.said]
    assert ("user", "local", "!echo local-shell-output") in said
    assert ("tool", "result", "local-shell-output") in said
    assert ("tool", "report", "refund and capture handlers lack one.") in said
    assert ("assistant", "text", "List every handler lacking an idempotency key.") in said
    assert [role for role, _, text in said if text.endswith("The sitemap is enabled.")] == ["assistant", "summary"]


def test_an_old_rollback_hides_turns_but_not_their_cost(rollout):
    found = rollout(
        *(prompt("one"), prompt("two"), item("function_call", name="shell"), running_total(10), prompt("three")),
        *(event("thread_rolled_back", num_turns=1), event("thread_rolled_back", num_turns=1), prompt("four")),
    )
    assert found.said == [("user", "text", "one"), ("user", "text", "four")]
    assert (found.tokens, found.tool_calls) == (10, {"shell": 1})


def test_an_appended_rollback_starts_over(rollout, path):
    first = rollout(prompt("one"))
    readers.write_lines(path, [header(), prompt("one"), event("thread_rolled_back", num_turns=1)])
    with pytest.raises(StartOver):
        readers.read(codex, first.source, first.reading)


def test_a_copied_fork_without_turn_ids_ends_at_the_first_pause(rollout):
    found = rollout(header(id=PARENT), prompt("old"), running_total(10), prompt("new", second=9), running_total(15))
    assert (found.typed(inherited=True), found.typed()) == (["old"], ["new"])
    assert (found.thread.forked_from, found.tokens) == (PARENT, 5)


@pytest.mark.parametrize(
    "text",
    [
        "<system_instruction>\nYou work inside an app.\n</system_instruction>\n\nfix <skill>it</skill> now",
        "# Context from my IDE setup:\n\n## Tabs:\n- a.py\n\n## My request for Codex:\nfix <skill>it</skill> now\n",
        "fix <skill>it</skill> now\n<system-reminder>Be brief.</system-reminder>",
    ],
)
def test_wrappers_are_not_typed(rollout, text):
    assert rollout(sent("user", text), prompt(text)).typed() == ["fix <skill>it</skill> now"]


def test_items_stand_in_for_missing_events(rollout):
    injected = ["# AGENTS.md instructions for /w", "<turn_aborted>stop</turn_aborted>", "<skill>\nbody\n</skill>"]
    found = rollout(
        *(sent("user", text) for text in injected), sent("user", "hi"), sent("assistant", "yes"), sent("user", "bye")
    )
    assert found.said == [("user", "text", "hi"), ("assistant", "text", "yes"), ("user", "text", "bye")]


def test_a_review_reads_as_the_command_that_began_it(rollout):
    found = rollout(
        prompt("Review the code changes against the base branch 'main'. The merge base commit is 3687."),
        event("agent_message", message=json.dumps({"findings": [{"title": "Port is lost", "priority": 1}]})),
        source={"subagent": "review"},
        parent_thread_id=PARENT,
    )
    assert found.said == [
        ("user", "command", "/review changes against the base branch 'main'"),
        ("assistant", "text", "Port is lost"),
    ]
    assert found.thread.subagent_of == PARENT


def test_review_mode_hides_the_prompt_it_writes(rollout):
    entered = event("entered_review_mode", user_facing_hint="current changes")
    found = rollout(entered, prompt("Review the current code"), event("exited_review_mode"), prompt("fix those"))
    assert found.said == [("user", "command", "/review current changes"), ("user", "text", "fix those")]


@pytest.mark.parametrize(
    ("call", "folder"),
    [
        (item("custom_tool_call", name="apply_patch", input=PATCH), ""),
        (item("custom_tool_call", name="exec", input=f"await tools.apply_patch({json.dumps(PATCH)});"), ""),
        (item("function_call", name="shell", arguments=json.dumps({"command": ["bash", "-lc", PATCH]})), ""),
        (item("function_call", name="exec_command", arguments=json.dumps({"cmd": PATCH, "workdir": "/w"})), "/w/"),
    ],
)
def test_patches_name_the_files_they_write(rollout, call, folder):
    found = rollout(call)
    assert found.said == [("tool", "call", PATCH)]
    assert found.wrote == [folder + name for name in ("a.md", "b.py", "c.py")]


@pytest.mark.parametrize(
    "output",
    [
        "Chunk ID: 81\nWall time: 1.6 seconds\nProcess exited with code 0\nOriginal token count: 5\nOutput:\na\nb",
        "Command: zsh -lc 'x\ny'\nChunk ID: 8c\nWall time: 0.0 seconds\nOutput:\nTotal output lines: 2\n\na\nb",
        'Wall time: 14.2 seconds\nOutput:\n{"result":"a\\nb"}',
        json.dumps({"output": "a\nb", "metadata": {"exit_code": 0}}),
        [{"text": "Script completed\nWall time 0.1 seconds\nOutput:\n"}, {"text": "a\nb"}, {"image_url": "data:"}],
        {"content": "a\nb", "success": True},
    ],
)
def test_outputs_lose_their_wrapping(rollout, output):
    found = rollout(
        item("function_call", name="run", call_id="1"), item("function_call_output", call_id="1", output=output)
    )
    assert (found.messages[1].text, found.messages[1].tool) == ("a\nb", "run")


def test_an_answer_to_a_question_is_the_persons(rollout):
    answer = item("function_call_output", call_id="1", output='{"answers":{"db":{"answers":["Postgres"]}}}')
    found = rollout(item("function_call", name="request_user_input", call_id="1"), answer)
    assert found.said[-1] == ("user", "answer", "Postgres")


def test_cached_tokens_are_not_counted_twice(rollout):
    usage = {"input_tokens": 100, "cached_input_tokens": 30, "cache_write_input_tokens": 20, "output_tokens": 5}
    (found,) = rollout(line("turn_context", model="m"), line("token_usage_record", usage=usage)).events
    assert found == Usage(found.call_id, found.time, "m", input=50, cache_read=30, cache_write=20, output=5)


def test_a_field_of_the_wrong_type_costs_only_itself(rollout):
    found = rollout(prompt("kept", name=[1]), cwd=7)
    assert (found.typed(), found.thread.session_id, found.thread.directory) == (["kept"], ID, None)


def test_a_lost_header_leaves_the_id_in_the_name(path):
    found = readers.read_records(codex, path, [line("turn_context", cwd="/work"), prompt("hi")])
    assert (found.thread.session_id, found.thread.directory) == (ID, "/work")


def test_memory_does_not_grow_with_the_file(path):
    calls = [item("function_call", name="shell", call_id=f"{n:01000}", arguments="x" * 2000) for n in range(5000)]
    readers.write_lines(path, [header(), *calls])
    source = codex.source_at(str(path))[1]
    tracemalloc.start()
    count = sum(isinstance(event, Message) for event in codex.read(source, ReadContext()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 5000
    assert peak < path.stat().st_size / 3


def test_a_rename_changes_only_that_source(sample):
    before = set(readers.discover(codex, sample))
    readers.run_sql(sample / "state_5.sqlite", "UPDATE threads SET title = 'unlock' WHERE id = ?", ARCHIVED)
    (changed,) = set(readers.discover(codex, sample)) - before
    assert readers.read(codex, changed).thread.name == "unlock"


@pytest.mark.parametrize("name", ["state_5.sqlite", "session_index.jsonl"])
def test_either_source_of_names_is_enough(sample, name):
    (sample / name).write_bytes(b"\xff junk" * 100)
    assert readers.read_home(codex, sample)[PARENT].thread.name == "vat-rounding"


def test_a_damaged_database_is_reported(sample):
    (sample / "state_5.sqlite").write_bytes(b"junk" * 100)
    assert "not a database" in codex.read_shared(str(sample)).problems[str(sample / "state_5.sqlite")]


def test_a_log_of_names_whose_link_leads_nowhere_is_reported(sample, home):
    log = sample / "session_index.jsonl"
    log.unlink()
    assert codex.read_shared(str(sample)).problems == {}
    log.symlink_to(home / "unmounted" / log.name)
    shared = codex.read_shared(str(sample))
    assert (list(shared.problems), shared.details[PARENT]) == ([str(log)], "vat-rounding")


def test_a_moved_database_serves_the_default_home_only(sample, home, monkeypatch):
    (sample / "session_index.jsonl").unlink()
    (sample / "state_5.sqlite").rename(home / "state_5.sqlite")
    monkeypatch.setenv("CODEX_SQLITE_HOME", str(home))
    assert codex.read_shared(str(sample)).details[PARENT] == "vat-rounding"
    assert codex.read_shared(str(home / "other")).details == {}


def test_resuming():
    assert codex.resume_arguments(ID, "", fork=False) == ["resume", ID]


def test_a_session_is_live_while_its_lock_is_held(sample, search):
    def live():
        return [result["session_id"] for result in search()["results"] if result["live"]]

    (sample / "thread-writer-locks").mkdir()
    with (sample / "thread-writer-locks" / f"{PARENT}.lock").open("w") as lock:
        assert live() == []
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert live() == [PARENT]


def test_the_caller_is_the_session_not_its_subagent():
    assert codex.caller({"CODEX_THREAD_ID": ID, "CODEX_SESSION_ID": PARENT}) == Caller("codex", PARENT)
    assert codex.caller({"CODEX_HOME": "/x"}) is None


def test_a_failed_patch_wrote_nothing(home):
    call = item("custom_tool_call", name="apply_patch", call_id="1", input=PATCH)
    failure = item("custom_tool_call_output", call_id="1", output="apply_patch verification failed: no such lines")
    assert readers.read_records(codex, home / "rollout-1.jsonl", [header(), prompt("Go"), call, failure]).wrote == []


def goal(objective):
    return event("thread_goal_updated", goal={"objective": objective})


GOAL_REMINDER = '<codex_internal_context source="goal"><objective>a &amp; b</objective></codex_internal_context>'


@pytest.mark.parametrize(
    "lines",
    [
        [goal("a & b"), goal("a & b")],
        [goal("a & b"), sent("user", GOAL_REMINDER)],
        [sent("user", GOAL_REMINDER), goal("a & b")],
        [goal("a & b"), prompt("/goal a & b")],
        [prompt("/goal a & b"), goal("a & b")],
    ],
)
def test_a_goal_is_one_turn(rollout, lines):
    assert [(role, text) for role, _, text in rollout(*lines).said] == [("user", "/goal a & b")]


def test_a_goal_that_the_model_sets_was_not_typed(rollout):
    found = rollout(item("function_call", name="create_goal", call_id="c", arguments="{}"), goal("tidy up"))
    assert [role for role, _, _ in found.said] == ["tool"]


@pytest.mark.parametrize(
    ("printed", "wrote"),
    [("", []), ("Success. Updated the following files:\nA a.md\n", ["a.md"])],
)
def test_a_patch_that_fails_in_a_script_wrote_nothing(rollout, printed, wrote):
    texts = [
        f"Script failed\nWall time 0.1 seconds\nOutput:\n{printed}",
        "Script error:\napply_patch verification failed",
    ]
    call = item("custom_tool_call", name="exec", call_id="c", input=f"await tools.apply_patch({json.dumps(PATCH)})")
    output = item("custom_tool_call_output", call_id="c", output=[{"text": text} for text in texts])
    assert rollout(call, output).wrote == wrote


@pytest.mark.parametrize(
    ("source", "is_internal"),
    [
        ({"internal": "memory_consolidation"}, True),
        ({"subagent": "memory_consolidation"}, True),
        ({"subagent": {"other": "guardian"}}, True),
        ({"subagent": "review"}, False),
        ("cli", False),
    ],
)
def test_internal_threads_are_marked(rollout, source, is_internal):
    assert rollout(prompt("go"), source=source).thread.internal == is_internal


def test_an_import_stops_being_a_copy_with_its_first_prompt(rollout):
    imported = [event("task_started", turn_id="external-import-turn-1"), prompt("old"), event("task_complete")]
    assert rollout(*imported).thread.imported
    assert not rollout(*imported, event("task_started", turn_id="t"), prompt("new")).thread.imported


def test_a_file_is_written_in_the_directory_of_its_turn(rollout):
    def patch(name):
        return item("custom_tool_call", name="apply_patch", input=f"*** Begin Patch\n*** Add File: {name}\n")

    found = rollout(patch("old.py"), line("turn_context", cwd="/moved"), patch("new.py"))
    assert (found.thread.first_directory, found.thread.directory) == ("/work", "/moved")
    assert found.wrote == ["old.py", "/moved/new.py"]


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        (
            "# Diff comments:\n\n## Comment 1\nFile: a\nComment:\nToo\n\nlong\n\n## User Comment 2\nDiff hunk:\n+x\n"
            "Comment:\nWhy?\n\n# In app browser:\n- a tab\n\n## My request for Codex:\nFix those",
            "Fix those\n\nToo\n\nlong\n\nWhy?",
        ),
        (
            '# Response annotations:\n<response-annotations>\n[{"text":"its words","annotation":"Says who?"}]\n'
            "</response-annotations>\n\n## My request:\n",
            "Says who?",
        ),
        (
            "# Files mentioned by the user:\n\n## a.png: /a.png\n\n## Plan: all…: /h/attachments/1/pasted-text.txt\n\n"
            "## My request for Codex:\n",
            "Plan: all…",
        ),
        ("<realtime_delegation>\n<input>a &amp; b</input>\n</realtime_delegation>", "a & b"),
        (
            "<realtime_delegation><source>transcript_tail_flush</source><input>The user just ended it.</input>"
            "<transcript_delta>assistant: More?\nuser: no thanks</transcript_delta></realtime_delegation>",
            "no thanks",
        ),
    ],
)
@pytest.mark.parametrize("has_events", [True, False])
def test_what_was_typed_or_said_around_the_request(rollout, text, typed, has_events):
    assert rollout(prompt(text) if has_events else sent("user", text)).typed() == [typed]


def test_a_delegated_request_is_the_first_turn_and_a_later_one_a_report(rollout):
    text = "<codex_delegation>\n<source_thread_id>t-1</source_thread_id>\n<input>Check kafka</input></codex_delegation>"
    output = item("function_call_output", name="create_thread", output=text)
    found = rollout(output, output)
    assert found.said == [("user", "text", "Check kafka"), ("tool", "report", "Check kafka")]
    assert (found.thread.continues.way, found.thread.continues.session_id) == ("delegation", "t-1")


def test_a_thread_that_the_shared_server_holds_is_not_open_elsewhere(home):
    import fcntl

    (lock := home / "thread-writer-locks" / f"{ID}.lock").parent.mkdir()
    with lock.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert codex.live_sessions(str(home)) == {ID}
        readers.write_lines(home / "app-server-daemon" / "daemon.pid", [{"pid": os.getpid()}])
        assert codex.live_sessions(str(home)) == set()
