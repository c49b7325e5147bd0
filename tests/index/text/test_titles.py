import pytest


@pytest.fixture
def title(search):
    return lambda transcript: next(r["title"] for r in search()["results"] if r["session_id"] == transcript.id)


@pytest.mark.parametrize(
    "prompt",
    [
        "Add retries to the webhook sender",
        "Add retries to the webhook sender\n\nIt drops events under load.",
        "Implement the following plan:\n\n# Add retries to the webhook sender\n\n## Context\nIt drops events.",
        "Implement the following plan:\n\n# Plan: Add retries to the webhook sender",
        "Implement the following plan: Add retries to the webhook sender",
        "<task>\nAdd retries to the webhook sender\n</task>",
        '<task priority="high">Add retries to the webhook sender</task>',
        '<task\n  priority="high">\nAdd retries to the webhook sender\n</task>',
        "<!-- from the issue form -->\nAdd retries to the webhook sender",
        "<system-reminder>Be brief and mind the style guide.</system-reminder>\nAdd retries to the webhook sender",
        "## Task\n\n**Add retries to the webhook sender**",
        "[Image #1] Add retries to the webhook sender",
        "---\nname: retry task\nmodel: sonnet\n---\nAdd retries to the webhook sender",
        "\x1b[31mAdd retries\x1b[0m to the webhook\x07 sender",
    ],
)
def test_the_title_is_what_was_asked(chat, title, prompt):
    assert title(chat(prompt)) == "Add retries to the webhook sender"


@pytest.mark.parametrize("opening", ["hi", "continue", "Implement the following plan:", "<context/>", "???"])
def test_an_opening_that_says_nothing_gives_way_to_the_next_prompt(chat, title, opening):
    assert title(chat(opening).turn("Add retries to the webhook sender")) == "Add retries to the webhook sender"


def test_a_bare_command_is_titled_by_what_came_of_it(chat, title):
    command = "<command-message>review</command-message>\n<command-name>/review</command-name>"
    assert title(chat(command, "Perfect! The webhook sender never retries. Fix it?")) == (
        "/review: The webhook sender never retries"
    )


@pytest.mark.parametrize("reply", ["The {} module has a race in its cache.", "Done."])
def test_a_template_s_first_line_is_no_title(chat, title, reply):
    topics = ["webhook", "importer", "billing"]
    template = "Review the change below and report any problems.\n\nThe change rewrites the {} module."
    transcripts = [chat(template.format(topic), reply.format(topic)) for topic in topics]
    assert [topic in title(transcript) for topic, transcript in zip(topics, transcripts, strict=True)] == [True] * 3


@pytest.mark.parametrize(
    "template",
    [
        "Please triage the following support ticket now.\nBe terse and polite in the answer.\nTicket: {}",
        "You are working on a ticket.\nKeep to the style guide.\n## Task\nFix the {}\nRun all the tests at the end.",
    ],
)
def test_uses_of_a_template_are_titled_by_the_line_that_differs(chat, title, template):
    topics = ["coupon banner", "footer colours", "dark mode"]
    transcripts = [chat(template.format(topic), "I have finished the work and all tests pass.") for topic in topics]
    assert [topic in title(transcript) for topic, transcript in zip(topics, transcripts, strict=True)] == [True] * 3


def test_a_role_given_to_the_model_is_no_title(chat, title):
    assert "webhook" in title(chat("You are a careful senior engineer.\n\nAdd retries to the webhook sender"))


def test_a_generated_title_comes_before_the_name_and_the_last_one_wins(chat, search):
    transcript = chat("hi").record(type="ai-title", aiTitle="Greeting").named("first").named("hooks")
    transcript.record(type="ai-title", aiTitle="Webhook retries")
    assert [(result["title"], result["name"]) for result in search()["results"]] == [("Webhook retries", "hooks")]


@pytest.mark.parametrize("prompt", ["?", "<a></a>", "```\n```", "\x1b[2J", "word " * 500, "x" * 5000, "漢字" * 500])
def test_a_title_is_one_short_line_and_never_empty(chat, title, prompt):
    found = title(chat(prompt, " "))
    assert found.strip()
    assert found.isprintable()
    assert len(found) <= 100
    assert "<" not in found


def command(name, arguments=""):
    return f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>"


def test_a_bare_command_is_titled_by_its_report_or_else_by_the_next_request(chat, title):
    request = "Rename the retry setting in the sender"
    report = chat(command("review"), "## Review of the webhook sender\n" + "It drops events. " * 80).turn(request)
    greeting = chat(command("build"), "The builder has its settings now.").turn("ok go ahead please").turn(request)
    assert (title(report), title(greeting)) == ("/review: Review of the webhook sender", f"/build: {request}")


def test_a_repeated_command_is_told_apart_by_its_files_and_not_by_a_status_line(chat, title):
    request = command("triage", "Fix whatever is in the queue")
    chats = [chat(request, "Both commits are in place locally.").write(f"/work/{name}.py") for name in "abc"]
    assert list(map(title, chats)) == [f"/triage Fix whatever is in the queue ({name}.py)" for name in "abc"]


def test_a_routine_request_gets_its_branch_or_its_files(chat, title):
    on_branch, on_main = chat("review the changes", branch="retry-hooks"), chat("ship it").write("/work/hooks.py")
    assert (title(on_branch), title(on_main)) == ("review the changes (retry-hooks)", "ship it (hooks.py)")


def test_a_generated_title_that_fits_the_opening_command_stays(chat, title):
    transcript = chat(command("triage", "Work out why the currency table drifts")).turn("merged, delete the branch")
    assert title(transcript.record(type="ai-title", aiTitle="Currency table drift")) == "Currency table drift"


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        (
            "/implement_plan @thoughts/shared/plans/2026-04-18-drop-event-types.md",
            "/implement_plan …/drop-event-types.md",
        ),
        ("restyle @apps/www/src/marketing/landing/page.tsx today", "restyle …/landing/page.tsx today"),
        ("Execute the plan at\n  docs/plans/turso.md", "Execute the plan at docs/plans/turso.md"),
        ("why is https://github.com/jdx/mise/pull/12#issuecomment-49 failing", "why is jdx/mise/pull/12 failing"),
        ("You are a builder.\n\n# Wire the judge into the scorer", "Wire the judge into the scorer"),
        ("compare read/write/delete speeds in src/a.py", "compare read/write/delete speeds in src/a.py"),
    ],
)
def test_the_words_that_set_a_title_apart_come_early(chat, cli, prompt, title):
    chat(prompt)
    assert cli("timeline", "--json").json["results"][0]["title"] == title


@pytest.mark.parametrize(("greeting", "generated"), [("hi", "hi"), ("Hello there!", "Friendly greeting")])
def test_a_title_made_from_a_greeting_gives_way(chat, cli, greeting, generated):
    chat(greeting).turn("Count the unused stylesheets").record(type="ai-title", aiTitle=generated)
    assert cli("timeline", "--json").json["results"][0]["title"] == "Count the unused stylesheets"


def test_a_template_keeps_the_number_that_was_filled_in(chat, cli):
    for number, topic in enumerate(("casks", "locks", "shims"), 101):
        chat(f"thoughts on example.com/discussions/{number}", f"The report about {topic} is valid.")
    assert cli("timeline", "--json").json["results"][0]["title"] == "#103: The report about shims is valid"
