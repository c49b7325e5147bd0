"""The wheel holds all that the command needs, away from the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import msgspec

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_in_a_folder_that_holds_an_index_py(home, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"]
    subprocess.run(build, cwd=ROOT, capture_output=True, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    (metadata,) = (tmp_path / "site").glob("*.dist-info")
    assert {path.name for path in metadata.parent.iterdir()} == {"claude_find", "index", "rerank", metadata.name}
    assert "claude-find = claude_find.__main__:main" in (metadata / "entry_points.txt").read_text()
    for name in ("index.py", "rerank.py"):
        (home / name).write_text("raise SystemExit('shadowed')")

    def run(*words):
        # Without `site`, the link to the checkout that an editable install leaves is not followed.
        paths = os.pathsep.join(map(str, [metadata.parent, Path(msgspec.__file__).parents[1]]))
        command = [sys.executable, "-S", "-m", "claude_find", *words]
        done = subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "--resume" in run("--demo", "webhook")
    assert "webhook" in run("--demo", "--show-prompt", "webhook")
    run("setup", "skill", "--agent=claude")
    skill = home / ".claude/skills/claude-find/SKILL.md"
    assert (ROOT / "claude_find/setup/SKILL.md").read_text() in skill.read_text()
