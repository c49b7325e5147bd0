"""Small homes after public bug reports. Each `case.json` has a command, and what its output must and must not hold."""

import json
import shutil
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases"


@pytest.mark.parametrize("name", sorted(path.name for path in CASES.iterdir()))
def test_case(home, cli, monkeypatch, name):
    case = json.loads((CASES / name / "case.json").read_text())
    shutil.copytree(CASES / name / "home", home, dirs_exist_ok=True)
    for variable, value in case["env"].items():
        monkeypatch.setenv(variable, value)
    for arguments in case.get("before", []):
        cli(*arguments)
    output = cli(*case["args"]).out
    assert [text for text in case["must"] if text not in output] == []
    assert [text for text in case["must_not"] if text in output] == []
