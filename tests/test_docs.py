import json
import re
import shlex
from pathlib import Path
from typing import get_args

import pytest

from claude_find.config import Config, Defaults, load_config
from claude_find.demo import CODE_FOLDER
from claude_find.errors import ErrorCode
from tests.support.reference import reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

# For each query in the README and the guide: the title, or part of a file or an excerpt, of the first result.
FIRST_RESULT = {
    "the webhook test that kept failing at random": "Fix flaky webhook test",
    "why was the cloud bill so high": "Find out why the cloud bill doubled",
    '"signing secret" for webhooks': "Rotate webhook signing secrets without downtime",
    "QueuePool limit of size 5 overflow 10 reached": "Connection pool exhausted during settlement",
    "PAY-482": "Stop double charges on retried requests",
    "codeowners,repos": ".github/CODEOWNERS",
    "flaky test last month": "Fix flaky webhook test",
    "what I did yesterday": "Expired TLS certificate on staging",
    "the md file we wrote about the rollout": "docs/checkout-rollout.md",
    "de5039f7": "Fix flaky webhook test",
    "token-refresh-race": "token-refresh-race",
    "9f3c2ab": "Fix flaky webhook test",
    "PR 64": "Fix flaky webhook test",
    "reports/payouts.sql:4": "The bank closes its day at 06:00",
    "--unfinished": "Build the monthly payout statement",
}
# For each command: a part of its output.
COMMAND_OUTPUT = {
    "ask why did the connection pool run out": "idle in a transaction",
    "show 93bd04cf --turn 2": "412 euros off",
    "show 93bd04cf --file payouts.sql -o payouts.sql": (CODE_FOLDER / "reports/payouts.sql").read_text(),
    "show 93bd04cf --diff": "+  AND payout.settled_at < :month_end + interval '6 hours'",
    "show de5039f7 --outline": "3  ",
    "show de5039f7 --turn 2": "out of order",
    "show de5039f7 --around frozen clock": "freezes the clock",
    "show de5039f7 --commands": "pytest",
    "show de5039f7 -o session.html": "<title>Fix flaky webhook test",
    "timeline 7d": "- PR #71: Monthly payout statement as CSV",
    "related 93bd04cf": "carries out the plan of 6513270e",
    "stats tokens --group-by model": "claude-opus",
    "resume --last": "claude --resume 38c26e6b",
    "resume token-refresh-race --fork": "--resume af0fed62-221e-458b-9d62-29659f1506b1 --fork-session",
    "resume 93bd04cf --in codex": "nothing is started",
    "resume 93bd04cf --in codex --print": "- Add the download link",
}


def page(name):
    return (ROOT / "docs" / name).read_text()


def examples():
    text = PAGES[0].read_text() + page("guide.md")
    lines = [line for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL) for line in block.splitlines()]
    table = text.partition("| You type |")[2].partition("\n\n")[0]
    queries = [query for cell in re.findall(r"^\| (.*?) \|", table, re.MULTILINE) for query in cell.split("`")[1::2]]
    commands = [shlex.split(line, comments=True)[1:] for line in lines] + list(map(shlex.split, queries))
    return list({" ".join(words): words for words in commands}.values())


def test_the_command_reference_is_up_to_date():
    assert page("commands.md") == reference(), "run: make reference"


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
        target = path.parent / file if file else path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
        if not target.exists() or (
            anchor and anchor not in [heading.lower().replace(" ", "-") for heading in headings]
        ):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [
        path.name for path in PAGES[1:] if f"({path.relative_to(ROOT).as_posix()})" not in PAGES[0].read_text()
    ] == []


@pytest.mark.parametrize("words", examples(), ids=" ".join)
def test_the_examples_do_on_the_demo_what_the_pages_say(cli, words):
    run, typed = cli("--demo", *words), " ".join(words)
    assert run.code == 0, run.err
    if typed in COMMAND_OUTPUT:
        assert COMMAND_OUTPUT[typed] in (Path(words[-1]).read_text() if "-o" in words else run.out + run.err)
    else:
        first = cli("--demo", "--json", *words).json["results"][0]
        assert FIRST_RESULT[typed] in json.dumps([first["name"], first["title"], first["files"], first["excerpts"]])


def test_the_example_config_loads_and_has_every_key(home):
    example = re.search(r"```toml\n(.*?)```", page("configuration.md"), re.DOTALL)[1]
    (home / "config.toml").write_text(example)
    assert load_config(str(home / "config.toml")).homes == {"claude": [str(home / ".claude-work")]}
    assert [key for key in Config.__struct_fields__ + Defaults.__struct_fields__ if key not in example] == []


def test_every_error_code_and_result_field_is_documented(cli):
    result = cli("--demo", "--json", "webhook").json["results"][0]
    assert [name for name in (*get_args(ErrorCode), *result) if f"`{name}`" not in page("scripting.md")] == []
