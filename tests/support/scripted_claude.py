"""A scripted `claude` on PATH."""

import inspect
import json
import time

import psutil
import pytest

from tests.support.answers import answer_to

SUBSCRIBED = {"loggedIn": True, "authMethod": "claude.ai", "apiProvider": "firstParty"}

SOURCE = """
import json, os, subprocess, sys, time

def log(name, entry):
    with open(LOG + name, "a") as file:
        file.write(json.dumps(entry) + "\\n")

is_status = sys.argv[-2:] == ["auth", "status"]
run = {
    "argv": sys.argv[1:], "env": dict(os.environ), "pids": [os.getpid()], "session": os.getsid(0), "cwd": os.getcwd(),
    "files": {name: open(name).read() for name in os.listdir()}, "mode": os.stat(".").st_mode & 0o777, "stdin": "",
}
log(".started", run)
if not is_status:
    message = json.loads(sys.stdin.readline() or "{}")
    if message.get("type") != "user":
        sys.exit()
    run["stdin"] = message["message"]["content"]
script = json.load(open(SCRIPT))["status" if is_status else "call"]
if isinstance(script, list):
    made = sum("-p" in json.loads(line)["argv"] for line in open(LOG))
    script = script[min(made, len(script) - 1)]
if script.get("hang") or script.get("leave_child"):
    run["pids"].append(subprocess.Popen(["sleep", "60"]).pid)
log("", run)
if script.get("hang") == "deaf":
    time.sleep(60)
if script.get("hang") or "save_after" in script:
    assert json.loads(sys.stdin.readline())["request"] == {"subtype": "interrupt"}
    time.sleep(script.get("save_after", 0))
    log(".saved", True)
    sys.exit()
while script.get("flood"):
    print("x" * 1000)
if "answer" in script:
    answer = answer_to(run["stdin"], **script["answer"])
    print(json.dumps({"type": "result", "subtype": "success", "is_error": False, "structured_output": answer}))
sys.stdout.write(script.get("stdout", ""))
sys.stderr.write(script.get("stderr", ""))
sys.exit(script.get("exit", 0))
"""


class ScriptedClaude:
    """Logged in with a subscription until told otherwise.

    A script has stdout, stderr, exit, leave_child, flood, hang (until it is interrupted, or with "deaf" for good), or
    save_after: it waits for the interrupt, and then takes that many seconds to save its login.
    """

    def __init__(self, folder):
        self.script_file = folder / "claude-script.json"
        self.log = folder / "claude-calls.jsonl"
        self.log.touch()
        self._scripts = {"call": {}}
        self.on_status(stdout=json.dumps(SUBSCRIBED))

    def on_status(self, **script):
        self._set("status", script)

    def on_call(self, **script):
        self._set("call", script)

    def script(self, *replies):
        """One reply for each call, and the last repeats: a stand-in API `Answer`, or a script as a dict."""
        self._set("call", [reply if isinstance(reply, dict) else {"answer": vars(reply)} for reply in replies])

    def answers(self, **fields):
        envelope = {"type": "result", "subtype": "success", "is_error": False, **fields}
        self.on_call(stdout=json.dumps(envelope), exit=int(envelope["is_error"]))

    def scores(self, **by_key):
        entries = [{"key": key, "reason": f"about {key}", "score": score} for key, score in by_key.items()]
        self.answers(structured_output={"scores": entries})

    @property
    def started(self):
        """Also the clients that were never given a prompt."""
        log = self.log.with_name(self.log.name + ".started")
        return [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []

    @property
    def runs(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    @property
    def calls(self):
        return [run for run in self.runs if "-p" in run["argv"]]

    @property
    def saved_login(self):
        return self.log.with_name(self.log.name + ".saved").exists()

    def wait_for_call(self):
        assert eventually(lambda: self.calls)
        return self.calls[0]

    def _set(self, name, script):
        self._scripts[name] = script
        # Renamed into place, since a running `claude` may be reading it.
        draft = self.script_file.with_suffix(".draft")
        draft.write_text(json.dumps(self._scripts))
        draft.replace(self.script_file)


@pytest.fixture
def claude(tmp_path, program):
    scripted = ScriptedClaude(tmp_path)
    program(
        "claude",
        f"SCRIPT, LOG = {str(scripted.script_file)!r}, {str(scripted.log)!r}\n{inspect.getsource(answer_to)}{SOURCE}",
    )
    return scripted


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
