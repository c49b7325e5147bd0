"""Things that are equal by accident are not the same thing."""

import shutil

import pytest


def test_a_renamed_copy_of_a_transcript_is_the_same_session(session, cli):
    original = session().turn("feed the gecko")
    shutil.copy(original.path, original.path.with_name(f"{original.id} copy.jsonl"))
    (record,) = cli("timeline", "--json").json["results"]
    assert (record["session_id"], record["session_file"]) == (original.id, str(original.path))


def test_a_renamed_transcript_is_resumed_by_its_path(session, cli, home):
    transcript = session(home).turn("feed the gecko")
    renamed = transcript.path.rename(transcript.path.with_name("other.jsonl"))
    assert cli("resume", transcript.id[:8], "--print").out == f"cd {home} && claude --resume {renamed}\n"


def test_a_session_with_only_copied_prompts_is_titled_by_them(session, cli):
    session().user("feed the gecko", sessionId="aaaa2222-0000-4000-8000-000000000000").assistant("ok")
    assert cli("timeline", "--json").json["results"][0]["title"] == "feed the gecko"


def test_sessions_that_open_alike_but_are_answered_differently_are_not_forks(session, cli):
    session().turn("fix login", "The cookie was stale.")
    session().turn("fix login", "A redirect loop, now fixed.")
    assert [record["forked_from"] for record in cli("timeline", "--json").json["results"]] == [None, None]


def test_different_calls_with_one_id_both_count(session, cli):
    for tokens in (110, 210):
        reply = {"id": "msg_1", "content": "ok", "usage": {"input_tokens": tokens}}
        session().user(f"task {tokens}").assistant("ok", message=reply)
    assert cli("stats", "tokens", "--json").json["total"] == 320


@pytest.mark.parametrize("language", ["C++", "C#"])
def test_a_language_named_with_symbols_beats_its_letter(session, find, language):
    topics = {"C": "now", "C++": "by heart", "C#": "by rote"}
    ids = {name: session().turn(f"learn {name} {topic}").id for name, topic in topics.items()}
    assert find(language)[0] == ids[language]
