import json
import re
import shlex
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import get_args

import pytest

from claude_find.config import Config, Defaults, load_config
from claude_find.errors import Code
from tests.support.reference import reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# For each query in the guide: the title, or part of a file or an excerpt, of the session that must come first.
FIRST_RESULT = {
    "the webhook test that kept failing at random": "Fix flaky webhook test",
    "why was the cloud bill so high": "Find out why the cloud bill doubled",
    '"signing secret" for webhooks': "Rotate webhook signing secrets without downtime",
    "QueuePool limit of size 5 overflow 10 reached": "Connection pool exhausted during settlement",
    "PAY-482": "Stop double charges on retried requests",
    "codeowners,repos": ".github/CODEOWNERS",
    "flaky test last month": "Fix flaky webhook test",
    "the md file we wrote about the rollout": "docs/checkout-rollout.md",
    "de5039f7": "Fix flaky webhook test",
    "9f3c2ab": "Fix flaky webhook test",
}
COMMAND_OUTPUT = {
    "ask": "idle in a transaction",
    "resume": "--resume af0fed62-221e-458b-9d62-29659f1506b1 --fork-session",
    "show": "Fix flaky webhook test",
    "--outline": "3  ",
    "--commands": "pytest",
    "--diff": "+++ b/payments/webhooks/outbox.py",
    "--file": "# ",
    "--last": "turn",
    "related": "Plan the Postgres 17 upgrade",
    "timeline": "Expired TLS certificate on staging",
    "stats": "claude-opus",
}


def page(name):
    return (ROOT / "docs" / name).read_text()


def guide_examples():
    lines = [
        line for block in re.findall(r"```sh\n(.*?)```", page("guide.md"), re.DOTALL) for line in block.splitlines()
    ]
    commands = [shlex.split(line, comments=True)[1:] for line in lines]
    ways_to_ask = page("guide.md").partition("## Ways to ask")[2].partition("Times can be")[0]
    queries = [shlex.split(query) for query in re.findall(r"^\| `([^`]+)`", ways_to_ask, re.MULTILINE)]
    return [words for words in commands + queries if words[0] not in ("setup", "index")]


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
    assert [path.name for path in PAGES[1:] if f"(docs/{path.name})" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("words", guide_examples(), ids=" ".join)
def test_the_guides_examples_find_what_it_says(cli, words):
    run = cli("--demo", *words)
    assert run.code == 0, run.err
    if words[0] in COMMAND_OUTPUT:
        key = next(word for word in reversed(words) if word in COMMAND_OUTPUT)
        assert COMMAND_OUTPUT[key] in (Path(words[-1]).read_text() if "-o" in words else run.out)
        return
    query, first = " ".join(words), cli("--demo", "--json", *words).json["results"][0]
    if query == "what I did yesterday":
        assert datetime.fromisoformat(first["last_active"]).date() == date.today() - timedelta(days=1)
    else:
        assert FIRST_RESULT[query] in json.dumps([first["title"], first["files"], first["excerpts"]])


def test_the_example_config_loads_and_has_every_key(home):
    example = re.search(r"```toml\n(.*?)```", page("configuration.md"), re.DOTALL)[1]
    (home / "config.toml").write_text(example)
    assert load_config(str(home / "config.toml")).homes == {"claude": [str(home / ".claude-work")]}
    assert [key for key in Config.__struct_fields__ + Defaults.__struct_fields__ if key not in example] == []


def test_every_error_code_and_result_field_is_documented(cli):
    result = cli("--demo", "--json", "webhook").json["results"][0]
    assert [name for name in (*get_args(Code), *result) if f"`{name}`" not in page("scripting.md")] == []
