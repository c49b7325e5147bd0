"""A stand-in for the Anthropic Messages API on loopback, good enough for the real SDK and the real client.

Take the `standin_api` fixture, and script it:

    standin_api.script(ToolCall("Bash", {"command": "true"}), Text("Done."))
    ...
    assert standin_api.requests[0].body["model"] == "claude-sonnet-5-6"
"""

import contextlib
import json
import shutil
import ssl
import subprocess
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from tests.support.answers import answer_to


@dataclass
class Text:
    text: str
    stop_reason: str = "end_turn"


@dataclass
class ToolCall:
    name: str
    input: dict


@dataclass
class Answer:
    """An answer to the re-rank's prompt, in the form that the route expects. `answer_to` explains the fields."""

    scores: dict | None = None
    searches: list | None = None

    def __call__(self, request):
        answer = answer_to(request.prompt, self.scores, self.searches)
        return ToolCall("StructuredOutput", answer) if "tools" in request.body else Text(json.dumps(answer))


@dataclass
class Error:
    status: int
    message: str = "The stand-in refused."
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """Any bytes, with status 200."""

    body: bytes
    content_type: str = "application/json"


class Hang:
    """Never answers."""


class Trickle:
    """Never finishes, but sends a byte often enough that no read times out."""


@dataclass
class Request:
    method: str
    path: str
    headers: dict  # by lower-case name
    raw: str

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def prompt(self):
        """The text of the first message."""
        content = self.body["messages"][0]["content"]
        return content if isinstance(content, str) else "".join(block["text"] for block in content)

    def holds(self, text):
        return text in self.raw or any(text in value for value in self.headers.values())


class StandinApi:
    """`requests` lists the model calls, `traffic` every request to any path, and `tunnels` the proxy's hosts."""

    def __init__(self):
        self.requests = []
        self.traffic = []
        self.tunnels = []
        self.called = threading.Event()
        self.closing = threading.Event()
        self.tls = None
        self.on_token_refresh = None
        self._replies = [Text("OK.")]
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def script(self, *replies):
        """Sets the next replies; the last one repeats. A function gets the `Request` and returns the reply."""
        with self._lock:
            self._replies = list(replies)

    def serve_logins(self, folder, on_token_refresh):
        """Also stands in for the login server, as an HTTPS proxy that forwards nothing. Returns its variables."""
        openssl = shutil.which("openssl", path="/usr/bin:/bin") or pytest.skip("needs openssl")
        key, certificate = folder / "standin.key", folder / "standin.pem"
        names = "DNS:platform.claude.com,DNS:api.anthropic.com"
        request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=standin -addext subjectAltName={names}"
        subprocess.run(
            [openssl, *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
        )
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)
        self.on_token_refresh = on_token_refresh
        return {"HTTPS_PROXY": self.url, "NO_PROXY": "127.0.0.1", "NODE_EXTRA_CA_CERTS": str(certificate)}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def reply_to(self, request):
        if request.path == "/v1/oauth/token" and self.on_token_refresh:
            return Raw(json.dumps(self.on_token_refresh()).encode())
        with self._lock:
            self.traffic.append(request)
            if request.method != "POST" or request.path not in (
                "/v1/messages",
                "/v1/responses",
            ):  # The second is Codex's.
                return Error(404, "The stand-in serves only model calls.")
            self.requests.append(request)
            reply = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        self.called.set()
        return reply(request) if callable(reply) else reply


@pytest.fixture
def standin_api(home, monkeypatch):
    """A running stand-in, with ANTHROPIC_BASE_URL pointing at it. No key is set."""
    with StandinApi() as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        yield api


ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class _Server(ThreadingHTTPServer):
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0))).decode(errors="replace")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, urlsplit(self.path).path, headers, raw)
        try:
            self._answer(request, self.server.api.reply_to(request))
        except ConnectionError:
            return  # Tests of cancelling hang up on purpose.

    do_GET = do_HEAD = do_POST

    def do_CONNECT(self):
        self.server.api.tunnels.append(self.path)
        self._start(200, {})
        with contextlib.suppress(OSError), self.server.api.tls.wrap_socket(self.connection, server_side=True) as tunnel:
            _Handler(tunnel, self.client_address, self.server)

    def log_message(self, *_):
        pass

    def _answer(self, request, reply):
        closing = self.server.api.closing
        match reply:
            case Hang():
                closing.wait()
            case Trickle():
                self._start(200, {"content-type": "application/json"})
                while not closing.wait(0.02):
                    self.wfile.write(b" ")
            case Raw(body, content_type):
                self._send(200, body, {"content-type": content_type})
            case Error(status, message, headers):
                error = {"type": "error", "error": {"type": ERROR_TYPES.get(status, "api_error"), "message": message}}
                self._send(status, json.dumps(error).encode(), {"content-type": "application/json", **headers})
            case _:
                message = _message(reply, request.body.get("model"))
                if request.body.get("stream"):
                    events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(message))
                    self._send(200, "".join(events).encode(), {"content-type": "text/event-stream"})
                else:
                    self._send(200, json.dumps(message).encode(), {"content-type": "application/json"})

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, status, body, headers):
        self._start(status, {"content-length": str(len(body)), **headers})
        if self.command != "HEAD":
            self.wfile.write(body)


def _message(reply, model):
    unique = uuid.uuid4().hex
    if isinstance(reply, ToolCall):
        block = {"type": "tool_use", "id": f"toolu_{unique}", "name": reply.name, "input": reply.input}
    else:
        block = {"type": "text", "text": reply.text}
    return {
        "id": f"msg_{unique}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [block],
        "stop_reason": "tool_use" if isinstance(reply, ToolCall) else reply.stop_reason,
        "usage": {"input_tokens": 9, "output_tokens": 2},
    }


def _events(message):
    (block,) = message["content"]
    if block["type"] == "text":
        empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty, delta = {**block, "input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    return [
        {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": {"output_tokens": 2}},
        {"type": "message_stop"},
    ]
