"""Checks that the package and requirements.lock resolve to wheels alone on every supported system. Needs uv."""

import os
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
# uv's name for the platform, sys_platform, platform_machine, and the release of macOS.
SYSTEMS = (
    ("aarch64-apple-darwin", "darwin", "arm64", 13),
    ("aarch64-apple-darwin", "darwin", "arm64", 15),
    ("x86_64-apple-darwin", "darwin", "x86_64", 13),
    ("x86_64-manylinux_2_28", "linux", "x86_64", 0),
    ("aarch64-manylinux_2_28", "linux", "aarch64", 0),
    ("x86_64-pc-windows-msvc", "win32", "AMD64", 0),
)


def applying(lines: list[str], markers: dict[str, str]) -> list[str]:
    """Markers are evaluated here because uv leaves `platform_version` empty for another system."""
    requirements = [Requirement(line) for line in lines if line.strip() and not line.lstrip().startswith("#")]
    return [f"{r.name}{r.specifier}" for r in requirements if not r.marker or r.marker.evaluate(markers)]


def resolution_error(requirements: list[str], target: str, python: str, macos: int) -> str:
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--only-binary", ":all:", "-"]
    command += ["--python-platform", target, "--python-version", python]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": f"{macos}.0"}
    done = subprocess.run(command, input="\n".join(requirements), env=environment, capture_output=True, text=True)
    return done.stderr if done.returncode else ""


def check(system: tuple[str, str, str, int], python: str) -> bool:
    target, platform, machine, macos = system
    markers = {
        "sys_platform": platform,
        "platform_machine": machine,
        "platform_version": f"Darwin Kernel Version {macos + 9}.0.0" if macos else "",
        "python_version": python,
        "python_full_version": f"{python}.0",
    }
    declared = applying(tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"], markers)
    locked = applying((ROOT / "requirements.lock").read_text("utf-8").splitlines(), markers)
    error = resolution_error(declared, target, python, macos) or resolution_error(locked, target, python, macos)
    runtime = "with" if any(name.startswith("onnxruntime") for name in declared) else "without"
    name = f"macOS {macos}" if macos else platform
    print(f"{name} {machine}, Python {python}, {runtime} onnxruntime: {error or 'ok'}", flush=True)
    return not error


if __name__ == "__main__":
    with ThreadPoolExecutor(6) as pool:
        checks = [pool.submit(check, system, python) for system, python in product(SYSTEMS, PYTHONS)]
    sys.exit(not all(done.result() for done in checks))
