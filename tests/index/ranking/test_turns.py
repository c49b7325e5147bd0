"""The best turns for a query, within a session and across several."""

import pytest

from claude_find.app import App
from claude_find.settings import GeneralOptions, load_settings

FILLER = "Nothing of note happens in this sentence. "


@pytest.fixture
def best_turns():
    def find(query, *transcripts, **options):
        app = App(load_settings(GeneralOptions()))
        app.refresh()
        return app.library.best_turns(query, [app.library.resolve(each.id)[0][0] for each in transcripts], **options)

    return find


def test_words_together_beat_words_apart_and_a_turn_without_any_is_left_out(chat, best_turns):
    transcript = chat("Raise the limit", FILLER * 20 + "The rate is fine.").turn("Hello").turn("Add a rate limit")
    turns = best_turns("rate limiting", transcript)
    assert [(turn.number, turn.prompt) for turn in turns] == [(3, "Add a rate limit"), (1, "Raise the limit")]
    assert turns[0].matcher.spans(turns[0].excerpt.text) == [(6, 10), (11, 16)]


def test_across_sessions_the_likelier_one_wins_only_between_equals(chat, best_turns):
    first, second = chat("batch the refs"), chat("batch the refs").turn("why 5000 refs in a batch")
    found = [(turn.session.id, turn.number) for turn in best_turns("batch 5000 refs", first, second)]
    assert found == [(second.id, 2), (first.id, 1), (second.id, 1)]


def test_a_long_turn_is_one_turn_and_is_cut_to_its_start_and_its_match(chat, best_turns):
    transcript = chat("Write it all out", FILLER * 2000 + "The walrus wins. " + FILLER * 100)
    (turn,) = best_turns("walrus", transcript)
    prompt, reply = turn.pieces(1000)
    assert prompt.text == "Write it all out"
    assert "The walrus wins." in reply.text
    assert len(prompt.text + reply.text) <= 1000


def test_tool_text_is_given_only_for_a_word_that_the_talk_lacks(chat, best_turns):
    transcript = chat("Build it").tool("Bash", {"command": "make"}, "segfault").tool("Bash", {"command": "ls"}, "build")
    (turn,) = best_turns("build segf", transcript, is_typing=True)
    assert [piece.text for piece in turn.pieces(1000)] == ["Build it", "Done.", "segfault"]
