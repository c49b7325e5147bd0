import shutil
from datetime import timedelta
from itertools import count

import pytest

from index.exclusions import Exclusions
from index.ranking.search import Searcher
from index.refresh.cache import Cache
from index.refresh.homes import Home
from index.semantic.state import Semantic
from index.sessions.catalog import Catalog
from tests.support.transcripts import START


@pytest.fixture
def chat(session):
    """Starts a session with one exchange, each an hour after the last.

    Between equals the newer session ranks first, so a test starts with the one that should win.
    """
    hours = count()

    def start(prompt, reply="Done.", **options):
        return session(**{"at": START + timedelta(hours=next(hours))} | options).turn(prompt, reply)

    return start


@pytest.fixture
def search(cli):
    """The JSON of a local search."""
    return lambda *arguments: cli("search", "--no-llm", "--json", *arguments).json


@pytest.fixture
def searcher(home, tmp_path):
    """Makes a `Searcher` over the Claude Code home as it is now."""

    def make():
        homes, folder = [Home("claude", str(home / ".claude"))], str(tmp_path / "searcher")
        cache = Cache(folder, homes, Exclusions([], folder))
        cache.refresh()
        cache.settle()
        return Searcher(Catalog(cache.stored, homes, cache.exclusions), cache, Semantic(folder, folder))

    return make


@pytest.fixture
def typed(cli):
    """What `show` says that the person entered in a session."""

    def entered(transcript):
        messages = cli("show", "--format", "json", transcript.id).json["messages"]
        return [message["text"] for message in messages if message["role"] == "user"]

    return entered


@pytest.fixture
def cache(home):
    return home / ".cache" / "claude-find"


@pytest.fixture
def configure(home):
    def write(text):
        path = home / ".config" / "claude-find" / "config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    return write


@pytest.fixture
def answers(cli, home):
    """All that the index says for some queries, in a form that can be compared."""

    def ask(*queries):
        # Some hints are shown only a few times, whatever the index holds.
        shutil.rmtree(home / ".local" / "share" / "claude-find" / "hints-shown", ignore_errors=True)
        found = {query: cli("search", "--no-llm", "--json", query).json for query in ("", *queries)}
        return found | {"tokens": cli("stats", "tokens", "--json").json}

    return ask


@pytest.fixture
def rebuilt(answers, tmp_path):
    """The same from a new cache, which leaves the usual one as it is."""
    numbers = count()

    def ask(*queries):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CLAUDE_FIND_CACHE_DIR", str(tmp_path / f"fresh-{next(numbers)}"))
            return answers(*queries)

    return ask
