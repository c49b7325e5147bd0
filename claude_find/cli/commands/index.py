"""`index`: refresh, rebuild, and turn search by meaning on or off."""

import gc
from collections import Counter
from contextlib import closing

from claude_find.app import App
from claude_find.errors import UserError
from claude_find.term.formats import counted
from claude_find.term.progress import ProgressBar
from claude_find.term.terminal import print_json, tell
from index.semantic.model import REPOSITORY, ModelUnavailable, has_runtime, is_present


def run(app: App, full: bool, semantic: bool | None, json: bool) -> int:
    state = app.library.semantic
    if (semantic or (semantic is None and state.is_on)) and not has_runtime():
        raise UserError(
            "model_unavailable",
            "Search by meaning needs onnxruntime, which has no build for this Python on this system. Reinstall "
            "claude-find under Python 3.13 (uv tool install --python 3.13, or pipx install --python python3.13), "
            "or do without it: claude-find index --no-semantic.",
        )
    try:
        if semantic:
            if not (is_present(state.model_folder) or app.settings.config.model_folder or app.settings.quiet):
                tell(f"Downloading {REPOSITORY} (23 MB) from huggingface.co, once.")
            state.turn_on(on_every_core=True)
        elif semantic is not None:
            state.turn_off()
        return refresh_and_report(app, full, json, with_vectors=state.is_on)
    except ModelUnavailable as error:
        advice = "Run claude-find index --semantic with a network, or name a copy as model_folder in the config file."
        raise UserError("model_unavailable", f"Search by meaning has no model: {error}. {advice}") from error


def refresh_and_report(app: App, rebuild: bool, as_json: bool, with_vectors: bool = False) -> int:
    app.refresh(rebuild, wait=True)
    if write_error := app.library.status.write_error:
        raise UserError("io_error", write_error)
    app.tell(app.notices)
    if with_vectors:
        _build_vectors(app)
    by_agent = Counter(session.agent for session in app.library.sessions)
    if as_json:
        print_json({"sessions": len(app.library.sessions), "agents": by_agent, "semantic": app.library.semantic.is_on})
    elif by_agent:
        agents = ", ".join(f"{count:,} {agent}" for agent, count in by_agent.most_common())
        state = "on" if app.library.semantic.is_on else "off"
        print(f"Indexed {counted(len(app.library.sessions), 'session')} ({agents}). Search by meaning is {state}.")
    if not by_agent:
        tell(app.no_history_notice())
    return 0


def _build_vectors(app: App) -> None:
    gc.enable()
    app.library.close()
    steps = app.library.build_vectors(wait=True)
    try:
        with (
            closing(steps),
            ProgressBar("Making vectors, newest first (Ctrl-C is safe)", app.settings.quiet) as progress,
        ):
            for done, total in steps:
                progress(done, total)
    except KeyboardInterrupt:
        tell("Stopped. What is done is kept and searched; claude-find index goes on from here.")
        raise
