"""The picker, with real fzf in a real terminal."""

import base64
import contextlib
import gc
import os
import re
import shutil
import signal
import sys
import time
from datetime import timedelta
from types import SimpleNamespace

import psutil
import pytest
from rich.cells import cell_len

from claude_find.app import App
from claude_find.picker import live, state
from claude_find.picker.fzf import Fzf, FzfQuestion
from claude_find.picker.screen import footer
from claude_find.picker.state import PickerState
from claude_find.settings import GeneralOptions, load_settings
from index.library import Request
from index.ranking.results import Hit, Results
from tests.support.scripted_claude import eventually, is_running
from tests.support.standin_api import Answer
from tests.support.transcripts import START

BIRDS = ("Albatross", "Bittern", "Cormorant", "Dunlin", "Egret", "Fulmar", "Gannet", "Heron")
TITLE = re.compile(rf"\dt .*?\b({'|'.join(BIRDS)}|Walrus) survey")
LESS = shutil.which("less")


def rows(screen):
    return TITLE.findall(screen)


def pointed_at(screen):
    return next((rows(line)[0] for line in screen.splitlines() if line.startswith(("▌", ">")) and rows(line)), None)


@pytest.fixture(autouse=True)
def ids(session, home, agents):
    """By title. For "pelican" the birds rank in alphabetical order; the walrus is the newest, in another project."""
    for folder in ("shop", "arctic"):
        (home / folder).mkdir()
    made = {}
    for place, bird in enumerate(BIRDS):
        transcript = session(home / "shop", at=START - timedelta(days=place))
        transcript.turn(f"{bird} survey", "pelican " * (8 - place) + "seaweed " * place)
        made[bird] = transcript.record(type="ai-title", aiTitle=f"{bird} survey").id
    walrus = session(home / "arctic", at=START + timedelta(days=1), branch="tusks")
    walrus.turn("Walrus survey", "Counting.").write(home / "arctic/herd.md").turn("And the calves?", "Nine calves.")
    return made | {"Walrus": walrus.id}


class SlowClaude:
    """Resumes as the stand-in agent does, and answers a re-rank only when told to."""

    def __init__(self, scripted, folder):
        self._scripted, self.asked, self.gate = scripted, folder / "asked", folder / "gate"
        self.asked.touch()

    @property
    def callers(self):
        return [int(pid) for pid in self.asked.read_text().split()]

    def wait_until_asked(self):
        assert eventually(lambda: self.callers)

    def answer(self, **scores):
        self._scripted.scores(**scores)
        self.gate.touch()


@pytest.fixture
def slow_claude(agents, claude, program, home, tmp_path):
    slow, scripted = SlowClaude(claude, tmp_path), (home / "bin/claude").rename(tmp_path / "scripted")
    source = f"""
import os, select, sys
if "-p" in sys.argv:
    prompt = sys.stdin.buffer.raw.readline()
    if b"control_request" in prompt[:30]:
        sys.exit()
    with open({str(slow.asked)!r}, "a") as asked:
        print(os.getpid(), file=asked)
    while not os.path.exists({str(slow.gate)!r}):
        if select.select([0], [], [], 0.01)[0]:  # The interrupt.
            sys.exit()
    with open({str(tmp_path / "prompt")!r}, "w+b") as file:
        file.write(prompt)
        file.seek(0)
        os.dup2(file.fileno(), 0)
if "--resume" not in sys.argv:
    os.execv({str(scripted)!r}, sys.argv)
"""
    program("claude", source + agents.source)
    return slow


@pytest.fixture
def resumed(terminal, agents, ids):
    """Waits for the end, and gives the title and the further arguments that the agent was started with."""

    def wait():
        assert terminal.exit_code() == 0, terminal.screen()
        _, _, session_id, *rest = agents.start["argv"]
        return [next(title for title in ids if ids[title] == session_id), *rest]

    return wait


def open_picker(terminal, *arguments, **options):
    terminal.start(*arguments, **options)
    return terminal.wait_until(lambda screen: pointed_at(screen) and "began" in screen)


def test_it_opens_before_claude_answers_and_improves_in_place(terminal, slow_claude, resumed):
    assert rows(open_picker(terminal, "pelican")) == list(BIRDS)
    terminal.wait_for("asking Claude")
    slow_claude.answer(s8=95, s3=60)
    screen = terminal.wait_for("ranked by Claude", "about s8")
    assert rows(screen)[:3] == ["Heron", "Cormorant", "Albatross"]
    assert screen.count("n/a") == 6
    terminal.press("Enter")
    assert resumed() == ["Heron"]
    assert "sonnet on the subscription route" in terminal.screen()


@pytest.mark.parametrize(("keys", "title"), [(["Down"], "Bittern"), (["Down"] * 7, "Heron")])
def test_the_row_under_a_moved_cursor_never_changes(terminal, slow_claude, resumed, keys, title):
    open_picker(terminal, "pelican")
    terminal.press(*keys)
    terminal.wait_until(lambda screen: pointed_at(screen) == title)
    slow_claude.answer(s7=95, s6=90, s5=85)
    assert pointed_at(terminal.wait_for("ranked by Claude")) == title
    terminal.press("Enter")
    assert resumed() == [title]


def test_a_key_sorts_held_rows_without_asking_again(terminal, slow_claude):
    open_picker(terminal, "pelican")
    terminal.press("Down")
    terminal.wait_until(lambda screen: pointed_at(screen) == "Bittern")
    slow_claude.answer(s7=95)
    terminal.wait_for("^R sorts")
    terminal.press("C-r")
    terminal.wait_until(lambda screen: pointed_at(screen) == rows(screen)[0] == "Gannet")
    assert len(slow_claude.callers) == 1


def test_enter_never_waits_for_claude_and_leaves_nothing(terminal, slow_claude, agents, resumed, home):
    open_picker(terminal, "pelican")
    slow_claude.wait_until_asked()
    terminal.press("Enter")
    assert resumed() == ["Albatross"]
    assert (agents.start["cwd"], agents.start["descriptors"]) == (str(home / "shop"), [])
    assert eventually(lambda: not any(map(is_running, slow_claude.callers)))
    terminal.assert_left_clean()


def test_each_stage_is_shown_as_it_lands_and_a_moved_cursor_holds(terminal, claude, slow_claude, resumed):
    claude.script(Answer({"s2": 50}, ["counting calves"]), Answer({"Walrus": 95}))
    open_picker(terminal, "pelican")
    terminal.press("Down")
    terminal.wait_until(lambda screen: pointed_at(screen) == "Bittern")
    slow_claude.gate.touch()
    screen = terminal.wait_until(lambda screen: "Walrus" in rows(screen) and "counting calves" in screen)
    assert (pointed_at(screen), rows(screen).index("Walrus")) == ("Bittern", 5)
    terminal.press("C-r")
    terminal.wait_until(lambda screen: pointed_at(screen) == "Walrus" and "found by searching for" in screen)
    terminal.press("Enter")
    assert (resumed(), len(slow_claude.callers)) == (["Walrus"], 2)


def test_a_query_with_no_word_in_the_history_opens_on_what_claude_searched_for(terminal, claude, slow_claude):
    claude.script(Answer(None, ["walrus calves"]), Answer({"Walrus": 20}))
    slow_claude.gate.touch()
    assert rows(terminal.start("Meeressäuger zählen").wait_for("no good match", "ranked by Claude")) == ["Walrus"]


def test_a_failed_re_rank_is_said_and_changes_no_row(terminal, slow_claude):
    slow_claude.answer(s99=1)
    open_picker(terminal, "pelican")
    assert rows(terminal.wait_for("re-rank failed")) == list(BIRDS)


def test_typing_searches_everything_and_only_a_key_calls_the_model(terminal, slow_claude):
    slow_claude.answer(s1=50)
    open_picker(terminal, "pelican")
    terminal.wait_for("ranked by Claude")
    terminal.press("C-u")
    terminal.type("calves")
    terminal.wait_until(lambda screen: rows(screen) == ["Walrus"])
    terminal.press("C-u")
    terminal.type("survey agent:clax")
    terminal.wait_for("no agent 'clax'")
    terminal.type("\x7fude project:shop")
    terminal.wait_until(lambda screen: sorted(rows(screen)) == list(BIRDS) and "by words" in screen)
    assert len(slow_claude.callers) == 1
    terminal.press("C-r")
    terminal.wait_for("ranked by Claude")
    assert len(slow_claude.callers) == 2


def test_no_query_lists_the_newest_first_with_a_preview_and_asks_nobody(terminal, slow_claude, ids):
    assert rows(open_picker(terminal, columns=160)) == ["Walrus", *BIRDS]
    terminal.wait_for("newest first", "Nine calves.", "herd.md", "branch tusks", "claude --")
    terminal.wait_for("enter resume", "^O read", "^X all actions")
    terminal.press("C-r", "Escape")
    assert terminal.exit_code() == 130
    assert slow_claude.callers == []


@pytest.mark.parametrize("before", ["", "xylophone"], ids=["from a full list", "from an empty list"])
def test_enter_straight_after_typing_takes_the_best_match_for_all_of_it(terminal, resumed, before):
    open_picker(terminal, "--no-llm")
    if before:
        terminal.type(before)
        terminal.wait_for("0 sessions")
    terminal.type("\x15fulmar survey", "Enter")
    assert resumed() == ["Fulmar"]


def test_a_pause_in_typing_brings_the_slower_part_of_the_search(terminal, session):
    log = "a line of the log\n" * 400
    session().turn("Puffin survey").tool("Bash", {"command": "make"}, f"{log}xylophone\n{log}")
    open_picker(terminal, "--no-llm")
    terminal.type("xylophone")
    terminal.wait_for("0 sessions", "type a space")
    terminal.type(" ")
    terminal.wait_for("1 session", "Puffin survey")


def test_enter_on_no_match_starts_nothing(terminal, agents):
    open_picker(terminal, "--no-llm")
    terminal.type("xylophone")
    terminal.wait_for("0 sessions", "None of the query's words")
    terminal.press("C-o", "Enter", "C-x")
    terminal.wait_for("No session is selected")
    assert agents.starts == []


def test_a_first_query_without_a_match_opens_no_picker(terminal):
    assert terminal.start("xylophone").exit_code() == 1
    assert "None of the query's words" in terminal.screen()


def test_the_fork_key_and_the_resuming_options(terminal, resumed):
    open_picker(terminal, "--no-llm", "pelican", "--skip-permissions")
    terminal.press("Down")
    terminal.choose("fork")
    assert resumed() == ["Bittern", "--fork-session", "--dangerously-skip-permissions"]


def test_the_scope_key_switches_between_this_project_and_all(terminal, home):
    os.chdir(home / "arctic")
    open_picker(terminal, "--no-llm", "survey")
    terminal.choose("this project")
    terminal.wait_until(lambda screen: rows(screen) == ["Walrus"] and "only arctic" in screen)
    terminal.choose("all projects")
    terminal.wait_until(lambda screen: len(rows(screen)) == 9)


def test_the_copy_key_uses_a_clipboard_program_or_else_the_terminal(terminal, program, ids, home):
    open_picker(terminal, "--no-llm")
    terminal.choose("copy resume")
    terminal.wait_for("terminal's clipboard")
    program("pbcopy", f"import sys; open({str(home / 'copied')!r}, 'w').write(sys.stdin.read())")
    terminal.wait_until(lambda screen: pointed_at(screen) == "Walrus")
    terminal.press("Down")
    terminal.choose("copy resume")
    terminal.wait_until(lambda screen: "Copied" in screen and pointed_at(screen) == "Albatross")
    assert (home / "copied").read_text() == f"cd {home / 'shop'} && claude --resume {ids['Albatross']}"
    terminal.press("Escape")
    assert base64.b64encode(f"cd {home / 'arctic'} && claude --resume {ids['Walrus']}".encode()) in terminal.received()


@pytest.mark.parametrize("pager", [{}, {"PAGER": ""}, {"PAGER": " "}], ids=["no less", "empty", "blank"])
def test_the_read_key_without_a_pager_waits_to_go_back(terminal, resumed, home, pager):
    if pager:
        (home / "bin/less").symlink_to(home / "bin/cat")
    open_picker(terminal, "--no-llm", **pager)
    terminal.press("C-o")
    terminal.wait_for("Counting.", "Press Enter")
    terminal.press("Enter")
    terminal.wait_until(pointed_at)
    terminal.press("Enter")
    assert resumed() == ["Walrus"]


@pytest.mark.skipif(not LESS, reason="less is not installed")
@pytest.mark.parametrize("keys", [["Down"], ["C-c"]], ids=["scrolling", "Ctrl-C is the pager's"])
def test_the_read_key_pages_the_session_and_comes_back(terminal, resumed, home, keys):
    (home / "bin/less").symlink_to(LESS)
    open_picker(terminal, "--no-llm")
    terminal.press("C-o")
    terminal.wait_for("Counting.", "(END)")
    terminal.press(*keys)
    # Its help shows that less still has the keyboard. It drops a key that comes right after an interrupt.
    terminal.wait_until(lambda screen: "SUMMARY OF LESS" in screen or terminal.press("h"))
    # fzf gets the interrupt too, and ignores it only if the pager is still open when it looks.
    fzf = terminal.process("fzf")
    assert eventually(lambda: fzf.status() == psutil.STATUS_SLEEPING)
    terminal.press("q", "q")
    terminal.wait_until(pointed_at)
    terminal.press("Enter")
    assert resumed() == ["Walrus"]
    terminal.assert_left_clean()


@pytest.mark.parametrize("columns", [80, 200])
def test_rows_line_up_and_fit_with_wide_characters_and_marks(terminal, session, columns):
    long = session("/work/shop/.claude/worktrees/" + "long-" * 20, at=START - timedelta(days=30)).turn("hello")
    long.named("Dunlin survey " + "長い題名 " * 40)
    session("/work/日本語のプロジェクト", at=START - timedelta(days=31)).turn("Egret survey 🐦 שלום")
    open_picker(terminal, "--no-llm", columns=columns)
    lines = [line for line in terminal.wait_for("日本語").splitlines() if rows(line)]
    assert len(lines) == 11
    assert len({cell_len(line[: TITLE.search(line).start(1)]) for line in lines}) == 1
    assert all("[gone]" in line for line in lines[-2:])
    assert " shop/long" in lines[-2]
    assert all("│" in line for line in lines) == (columns == 200)


def test_look_alike_rows_differ_on_a_small_screen_and_shared_columns_go(terminal, session):
    template = "Execute the story automator review workflow with every one of its checks switched on for story"
    for number in ("4.12", "4.8", "3.2"):
        session("/gone").turn("automator").record(type="ai-title", aiTitle=f"{template} {number}")
    for topic in ("invoices", "refunds"):
        session("/gone").turn(f"automator review of the {topic}").record(type="ai-title", aiTitle="Automator review")
    terminal.start("--no-llm", "automator", columns=80, rows=24)
    lines = [line for line in terminal.wait_for("all claude, gone, dir gone", "began").splitlines() if " 1t " in line]
    for telling in ("story 4.12", "story 4.8", "story 3.2", "invoices", "refunds"):
        assert sum(telling in line for line in lines) == 1
    assert not any("claude" in line or "gone" in line for line in lines)


def test_the_preview_shows_the_end_without_scrolling_and_nothing_twice(terminal, session):
    long = session().turn("Count every narwhal in the bay. " + "Then count them again. " * 40, "Counting. " * 80)
    for _ in range(3):
        long.turn("Look north. " * 30, "Seen: " + "ice floe, " * 20 + "one narwhal, " + "open water, " * 20)
    long.turn("Wrap up. " * 40, "Final tally is nine. " + "More detail. " * 60).named("Census")
    screen = terminal.start("--no-llm", "narwhal floe", columns=80, rows=24).wait_for("Final tally is nine", "ice floe")
    assert screen.partition("─")[2].count("Count every narwhal") == 1


def test_a_tall_preview_has_the_whole_matching_exchange(terminal, session):
    reply = "Opening words. " + "Some detail. " * 30 + "\n- one narwhal\n" + "More detail. " * 30 + "Closing words."
    session().turn("Begin").turn("What swims there?", reply).turn("Thanks")
    terminal.start("--no-llm", "narwhal", columns=200, rows=50)
    terminal.wait_for("you, turn 2: What swims there?", "Opening words.", "  - one narwhal", "Closing words.")


def test_a_long_path_is_cut_in_the_preview_and_not_dropped(terminal, session):
    long = session("/srv/customers/northern-waters/fieldwork/2026/narwhal-census-tools")
    for _ in range(4):
        long.turn("Count every narwhal. " * 30, "One narwhal, and ice. " * 30)
    long.turn("Wrap up. " * 40, "Nine. " * 80).named("Census")
    screen = terminal.start("--no-llm", "narwhal", columns=80, rows=14).wait_for("began")
    assert "5 turns · /srv/customers/northern-waters" in screen


def test_a_cut_address_fills_its_line_of_the_preview(terminal, session):
    address = "https://example.org/northern-waters/census/reports/2026/14"
    long = session(at=START + timedelta(days=2)).turn(f"Narwhals: look at this one {address}")
    long.turn("Wrap up. " * 40, "Nine. " * 80).named("Census")
    screen = terminal.start("--no-llm", columns=80, rows=10).wait_for("began")
    assert "this one https://example.org/northern-waters" in screen


def test_the_menu_lists_the_keys_and_goes_back_to_the_same_row(terminal):
    open_picker(terminal, "--no-llm", "pelican", columns=80, rows=24)
    terminal.press("Down", "Down", "C-x")
    terminal.wait_for("Cormorant survey", "^O     Read it", "Fork")
    terminal.type("marks")
    terminal.wait_for("open elsewhere")
    terminal.press("Escape")
    terminal.wait_until(lambda screen: pointed_at(screen) == "Cormorant" and "find> pelican" in screen)
    terminal.press("C-_")
    terminal.wait_until(lambda screen: "began" not in screen and pointed_at(screen) == "Cormorant")


def test_only_agents_with_a_session_in_the_project_are_offered(terminal, sample_home, home):
    sample_home("codex")
    os.chdir(home / "arctic")
    terminal.start("--no-llm", columns=80, rows=24).wait_for("began")
    terminal.choose("one agent")
    terminal.wait_for("Claude Code (9 sessions)", "Codex (")
    terminal.type("codex", "Enter")
    terminal.wait_until(lambda screen: "only codex" in screen and not rows(screen))
    terminal.choose("this project")
    terminal.choose("one agent")
    assert "Codex (" not in terminal.wait_for("Claude Code (1 session)", "All agents")


def test_fzfs_editing_and_moving_keys_do_only_that(terminal, resumed, cli, home):
    for path in (home / ".claude").rglob("*.jsonl"):
        os.utime(path, (time.time() - 28 * 86_400,) * 2)
    open_picker(terminal, "--no-llm")
    terminal.type("xelica", "C-a", "C-d", "p", "C-f", "C-b", "C-e", "n", "C-w", "C-y")
    terminal.wait_until(lambda screen: "find> pelican" in screen and rows(screen) == list(BIRDS))
    terminal.press("C-j", "C-j", "C-n", "C-k", "C-p", "C-j")
    terminal.wait_until(lambda screen: pointed_at(screen) == "Cormorant" and "find> pelican " in screen)
    terminal.press("Enter")
    assert resumed() == ["Cormorant"]
    assert not cli("keep", "--list", "--json").json["keep"]["automatic"]


@pytest.mark.parametrize("line_end", ["\r", "\n"], ids=["CR", "LF"])
@pytest.mark.parametrize("frames", [0, 60, 700], ids=["short", "longer than a query", "endless"])
def test_a_paste_is_a_query(terminal, agents, resumed, line_end, frames):
    open_picker(terminal, "--no-llm")
    middle = '  File "/usr/lib/thing.py", line 10, in call\n' * frames
    first, last = ("Fulmar", "error") if frames > 500 else ("Traceback", "Fulmar")
    terminal.paste(f"\n{first}\tsurvey:\n{middle}{last}\n", line_end)
    terminal.wait_until(lambda screen: pointed_at(screen) == "Fulmar")
    assert agents.starts == []
    terminal.press("Enter")
    assert resumed() == ["Fulmar"]


def test_a_query_that_fills_the_line_can_still_be_accepted(terminal, resumed):
    open_picker(terminal, "--no-llm")
    terminal.paste("pelican " * 200)
    terminal.wait_until(lambda screen: rows(screen) == list(BIRDS))
    terminal.press("Down", "Enter")
    assert resumed() == ["Bittern"]


def test_the_header_says_when_it_lists_only_the_newest(monkeypatch):
    monkeypatch.setattr(state, "_RECENT_LISTED", 5)
    app = App(load_settings(GeneralOptions()))
    app.refresh()
    assert PickerState(app, Request(""), None, None, lists_all=True).status([], 80).startswith("5 of 9 sessions")


def test_a_key_goes_to_the_latest_session_of_the_work_whatever_the_filters(terminal, session, home, agents):
    earlier = session(home / "shop").turn("Plan the narwhal census")
    for hours in (1, 2):
        plan = f"Implement the following plan:\n\n# Step {hours}\n\nRead the full transcript at: {earlier.path}"
        footer = "If you need specific details from before exiting plan mode, read"
        earlier = session(home / "arctic", at=START + timedelta(hours=hours)).turn(plan.replace("Read", footer))
    terminal.start("--no-llm", "narwhal", "--project=shop").wait_for("(^T) went on")
    terminal.press("C-t")
    terminal.wait_for("3 sessions of one piece of work", "▌ 11:00 1t arctic  Step 2")
    terminal.press("Escape")
    terminal.wait_for("find> narwhal")
    terminal.press("C-t", "Enter")
    assert (terminal.exit_code(), agents.start["argv"][-1]) == (0, earlier.id)


def test_the_pin_key_marks_the_row_and_it_leads_the_next_list(terminal, cli, ids):
    open_picker(terminal, "--no-llm", "pelican")
    terminal.press("Down")
    terminal.choose("pin")
    terminal.wait_until(lambda screen: "Pinned." in screen and "[pinned" in screen and pointed_at(screen) == "Bittern")
    assert cli("timeline", "--pinned", "--json").ids == [ids["Bittern"]]
    terminal.press("C-u")
    terminal.wait_until(lambda screen: rows(screen)[:2] == ["Bittern", "Walrus"])


def test_the_command_key_copies_the_matching_command(terminal, session, program, home):
    transcript = session().turn("free some space")
    for command in ("docker system prune --volumes", "df -h"):
        transcript.tool("Bash", {"command": command, "description": "Tidy up"}, "done")
    program("pbcopy", f"import sys; open({str(home / 'copied')!r}, 'w').write(sys.stdin.read())")
    terminal.start("--no-llm", "docker prune").wait_for("began")
    terminal.choose("shell command")
    terminal.wait_for("Copied its command")
    assert (home / "copied").read_text() == "docker system prune --volumes"


def test_the_hand_over_key_asks_which_agent_and_starts_it(terminal, agents, home):
    for name in set(os.listdir(home / "bin")) - {"claude", "codex", "sh", "cat", "env", "mkfifo", "rm"}:
        (home / "bin" / name).unlink()
    open_picker(terminal, "--no-llm")
    terminal.choose("hand over")
    number = re.search(r"(\d)\W+Codex", terminal.wait_for("Codex"))[1]
    terminal.type(number, "Enter")
    assert terminal.exit_code() == 0
    (brief,) = terminal.temporary.glob("*/brief.md")
    assert (agents.start["argv"][0], "Nine calves." in brief.read_text()) == ("codex", True)


def test_a_key_accepts_the_offer_to_keep_what_is_about_to_expire(terminal, cli, home):
    for path in (home / ".claude").rglob("*.jsonl"):
        os.utime(path, (time.time() - 28 * 86_400,) * 2)
    open_picker(terminal, "--no-llm", columns=130)
    terminal.wait_for("may delete 9 sessions", "^X")
    terminal.choose("keep")
    terminal.wait_for("Keep copies of all sessions?", "Yes")  # fzf may draw a header before its rows.
    terminal.press("Enter")
    terminal.wait_until(pointed_at)
    assert not cli("keep", "--list", "--json").json["keep"]["automatic"]
    terminal.choose("keep")
    terminal.wait_for("Keep copies of all sessions?", "Yes")
    terminal.press("Down", "Enter")
    terminal.wait_for("Your sessions are kept")
    assert cli("keep", "--list", "--json").json["keep"]["automatic"]


def test_a_long_note_is_wrapped_and_not_cut(terminal, slow_claude):
    terminal.start("pelican", columns=80, rows=24).wait_for("sends Claude", "--no-llm", "nothing.")


def test_the_first_answer_leaves_room_for_the_advice_and_what_rows_share(terminal, slow_claude, home):
    for path in (home / ".claude").rglob("*.jsonl"):
        os.utime(path, (time.time() - 28 * 86_400,) * 2)
    (home / "shop").rmdir()
    terminal.start("pelican", columns=80, rows=24).wait_for("sends Claude")
    slow_claude.answer(s1=20)
    terminal.wait_for("no good match · ranked by Claude · all claude, shop, dir gone", "Try other words")
    terminal.press("Escape")
    terminal.wait_for("[exit 130]", "sends Claude")


def test_a_note_that_does_not_fit_hides_no_later_one():
    assert footer(["First.", "long " * 60, "Third."], [], 76) == "First. Third.\n"


def test_a_resize_lays_the_rows_out_again(terminal, session):
    session("/gone", at=START - timedelta(days=30)).turn("hello").named("Dunlin survey " + "long " * 25)
    open_picker(terminal, "--no-llm", columns=200)
    terminal.press("Down")
    terminal.resize(80, 40)
    terminal.wait_until(lambda screen: "│" not in screen and "[gone]" in screen and pointed_at(screen) == BIRDS[0])


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_colours_are_the_terminals_own_or_none(terminal, no_colour):
    open_picker(terminal, "--no-llm", "pelican", NO_COLOR=no_colour)
    runs = re.findall(r"\x1b\[([\d;]+)m", terminal.screen(styled=True))
    codes = {int(code) for run in runs for code in run.split(";")}
    colours = {code for code in codes if code >= 30} - {39, 49}
    assert bool(colours) != bool(no_colour)
    assert colours.isdisjoint({30, 37, 38, 97, *range(40, 49)})


def test_the_persons_fzf_settings_change_nothing(terminal, resumed, home):
    (home / "fzfrc").write_text("--no-such-option")
    options = "--multi --tac --select-1 --expect=enter --height=3 --bind=enter:abort"
    settings = {"FZF_DEFAULT_OPTS": options, "FZF_DEFAULT_OPTS_FILE": home / "fzfrc", "FZF_API_KEY": "x"}
    assert rows(open_picker(terminal, "--no-llm", "pelican", SHELL="/no/such/shell", **settings)) == list(BIRDS)
    terminal.press("Enter")
    assert resumed() == ["Albatross"]


def test_shell_and_fzf_syntax_in_a_query_is_only_text(terminal, resumed, home):
    text = "$(: >ran) `: >ran` '; : >ran; ' \"; : >ran; \" {q} {} %s \\ )+execute(: >ran)"
    open_picker(terminal, "--no-llm", f"walrus {text}", columns=130)
    terminal.press("C-u")
    terminal.type(f"{text} gannet")
    terminal.wait_until(lambda screen: f"{text} gannet" in screen and rows(screen) == ["Gannet"])
    terminal.press("Enter")
    assert resumed() == ["Gannet"]
    assert not list(home.rglob("ran"))


@pytest.mark.parametrize("query", ["pelican\n\tseaweed  x", "pelican " + "海" * 1200], ids=["lines", "long"])
def test_a_query_that_fzf_cannot_hold_as_it_is_still_gives_the_chosen_row(terminal, resumed, query):
    second = rows(open_picker(terminal, "--no-llm", query))[1]
    terminal.press("Down", "Enter")
    assert resumed() == [second]


@pytest.mark.parametrize(
    ("ending", "code"),
    [("Escape", 130), ("C-c", 130), (signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGQUIT, 131)],
)
def test_the_terminal_is_left_clean(terminal, slow_claude, agents, ending, code):
    open_picker(terminal, "pelican")
    slow_claude.wait_until_asked()
    if isinstance(ending, str):
        terminal.press(ending)
    else:
        terminal.process("fzf").parent().send_signal(ending)
    assert (terminal.exit_code(), agents.starts) == (code, [])
    assert terminal.screen().partition("sends nothing.")[2].strip() == f"[exit {code}]"
    assert eventually(lambda: not any(map(is_running, slow_claude.callers)))
    terminal.assert_left_clean()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux sends a signal to the thread with that id")
def test_a_signal_that_another_thread_takes_still_ends_the_picker(terminal, slow_claude):
    """Any thread may take it after Ctrl-Z and `kill %1`."""
    open_picker(terminal, "pelican")
    slow_claude.wait_until_asked()
    picker = terminal.process("fzf").parent()
    terminal.wait_for("asking Claude", "began")
    assert eventually(lambda: picker.status() == psutil.STATUS_SLEEPING)
    for thread in picker.threads()[1:]:
        with contextlib.suppress(ProcessLookupError):  # Some threads end by themselves.
            os.kill(thread.id, signal.SIGTERM)
            break
    assert terminal.exit_code() == 143


def test_fzf_does_not_outlive_a_killed_parent(terminal):
    open_picker(terminal, "--no-llm", "pelican")
    fzf = terminal.process("fzf")
    fzf.parent().kill()
    assert eventually(lambda: not is_running(fzf.pid))
    terminal.wait_until(lambda screen: "find>" not in screen)


def test_enter_straight_after_mending_a_query_without_a_match_resumes(terminal, resumed):
    open_picker(terminal, "--no-llm", "pelican")
    terminal.press("C-u")
    terminal.type("zzzqq ")
    terminal.wait_until(lambda screen: "find> zzzqq" in screen and not rows(screen))
    terminal.type("\x15walrus", "Enter")
    assert resumed() == ["Walrus"]


def test_without_fifos_plain_fzf_lists_claudes_order(terminal, slow_claude, resumed, home):
    (home / "bin/mkfifo").unlink()
    slow_claude.answer(s5=90)
    assert rows(terminal.start("pelican").wait_for("Best first", "Heron"))[:3] == ["Egret", "Albatross", "Bittern"]
    terminal.paste("\nsurvey\n")
    terminal.wait_for(">  survey")
    terminal.press("Down", "Enter")
    assert resumed() == ["Albatross"]


def test_a_locale_that_is_not_utf8_does_not_stop_the_picker(terminal, resumed):
    open_picker(terminal, "--no-llm", "pelican", LC_ALL="C", PYTHONCOERCECLOCALE=0, PYTHONUTF8=0)
    terminal.press("Enter")
    assert resumed() == ["Albatross"]


def test_after_a_killed_picker_a_fixed_list_takes_over(terminal, resumed):
    open_picker(terminal, "--no-llm", "pelican")
    terminal.process("fzf").kill()
    terminal.wait_for("Best first", "Heron")
    terminal.press("Down", "Down", "Enter")
    assert resumed() == ["Cormorant"]
    terminal.assert_left_clean()


def test_where_fzf_cannot_run_the_numbered_prompt_has_claudes_order(terminal, slow_claude, resumed):
    slow_claude.answer(s5=90)
    screen = terminal.start("pelican", "--top=3", TERM="dumb").wait_for("Which one?")
    assert rows(screen) == ["Egret", "Albatross", "Bittern"]
    terminal.press("Enter")
    assert resumed() == ["Egret"]
    assert b"\x1b" not in terminal.received()


def test_print_on_a_terminal_lists_and_highlights(terminal, agents):
    assert terminal.start("--no-llm", "--print", "calves").exit_code() == 0
    assert re.search(rb"\x1b\[[\d;]+mcalves\x1b\[0m", terminal.received())
    assert agents.starts == []


def test_the_demo_prints_the_command_and_starts_nothing(terminal, agents):
    terminal.start("--demo", "webhook").wait_for("began")
    terminal.press("Enter")
    assert (terminal.exit_code(), agents.starts) == (0, [])
    assert re.search(r"^cd .* && ", terminal.screen(), re.MULTILINE)


def test_an_open_picker_holds_the_rows_of_its_latest_lists_only(monkeypatch):
    monkeypatch.setattr(live, "Fzf", lambda options: None)
    app = App(load_settings(GeneralOptions()))
    app.refresh()
    loop = live._Loop(PickerState(app, Request(""), None, top=3, lists_all=True))

    def rows_held_after(queries):
        for spaces in range(queries):  # Each query is new, and finds the same sessions.
            loop._stack.answer(FzfQuestion(0, "list", "-", "-", 0, 1, 80, 0, 0, "pelican" + " " * spaces + " survey"))
        gc.collect()
        return sum(isinstance(thing, (Hit, Results)) for thing in gc.get_objects())

    assert 0 < rows_held_after(20) == rows_held_after(100)


def test_an_interrupt_is_passed_to_fzf_except_while_the_pager_is_open(monkeypatch):
    monkeypatch.setattr(Fzf, "answer", lambda *_: None)
    monkeypatch.setattr(Fzf, "post", lambda *_: True)
    app = App(load_settings(GeneralOptions()))
    app.refresh()
    loop, passed = live._Loop(PickerState(app, Request(""), None, top=3, lists_all=True)), []
    for kind in ("key", "page", "preview", "update"):
        question = FzfQuestion(0, kind, "-", "-", 0, 1, 80, 0, 0, "")
        monkeypatch.setattr(Fzf, "questions", lambda *_, question=question: [question])
        loop._fzf._process = SimpleNamespace(send_signal=lambda _, kind=kind: passed.append(kind))
        loop._turn()
        loop._fzf._interrupt(signal.SIGINT, None)
    assert passed == ["key", "update"]


def test_a_query_of_only_filters_lists_as_many_sessions_as_an_empty_one(session):
    for _ in range(4):
        session("/work/zoo").turn("walrus")
    app = App(load_settings(GeneralOptions()))
    app.refresh()
    state = PickerState(app, Request("project:zoo", limit=2), None, top=None, lists_all=True)
    assert len(state.rows) == 4
    state.set_query("walrus project:zoo")
    assert len(state.rows) == 2
