import pytest

from index.agents import AGENTS
from index.agents.base import Caller
from index.agents.kilo import AGENT as kilo
from tests.support import readers


@pytest.mark.parametrize("check", [readers.check_sample_home, readers.check_compressed_mirror])
def test_sample_home(sample_home, check):
    check(kilo, sample_home("kilo"))


def test_it_is_the_caller_although_it_sets_opencodes_variable():
    callers = [agent.caller({"OPENCODE": "1", "KILO_PID": "7"}) for agent in AGENTS.values()]
    assert list(filter(None, callers)) == [Caller("kilo", None)]


def test_its_own_variable_moves_the_database(sample_home, monkeypatch):
    sample = sample_home("kilo")
    (sample / "kilo.db").rename(sample / "mine.sqlite")
    monkeypatch.setenv("OPENCODE_DB", "mine.sqlite")
    assert readers.discover(kilo, sample) == []
    monkeypatch.setenv("KILO_DB", "mine.sqlite")
    assert readers.read_home(kilo, sample).keys() == readers.expected_sessions("kilo").keys()
    assert kilo.home_environment("/d/backup") == {"KILO_DB": "/d/backup/kilo.db"}
