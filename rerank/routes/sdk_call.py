"""A program that makes SDK calls: for each job on stdin, an answer on stdout, both one line of JSON.

It is a process of its own because only that can be stopped at any point: the SDK's timeout is for each read, not for
the call, and its import takes seconds, during which a thread would also slow the picker down.
"""

import json
import sys
from typing import Any

import anthropic

LONGEST_RETRY_SECONDS = 5


def call(job: dict[str, Any]) -> dict[str, Any]:
    try:
        http_client = anthropic.DefaultHttpxClient(event_hooks={"response": [_refuse_long_waits]})
        with anthropic.Anthropic(**job["client"], http_client=http_client) as client:
            message = client.messages.create(**job["request"])
    except anthropic.APITimeoutError:
        return {"timed_out": True}
    except anthropic.APIStatusError as error:
        return {"status": error.status_code, "message": _server_message(error)}
    except anthropic.APIError as error:
        return {"status": None, "message": str(error.__cause__ or error)}
    except json.JSONDecodeError:
        return {"text": ""}
    # The SDK does not validate what it gets, and a proxy may answer with anything.
    blocks = getattr(message, "content", None) or []
    text = "".join(str(block.text) for block in blocks if getattr(block, "type", None) == "text")
    return {"text": text, "stop_reason": getattr(message, "stop_reason", None)}


def _refuse_long_waits(response: Any) -> None:
    """The SDK would sleep for any Retry-After, and a rate limit would end as a timeout."""
    wait = response.headers.get("retry-after", "0")
    if not wait.isdecimal() or int(wait) > LONGEST_RETRY_SECONDS:
        response.headers["x-should-retry"] = "false"


def _server_message(error: anthropic.APIStatusError) -> str:
    match error.body:
        case {"error": {"message": str(message)}}:
            return message
    return error.message


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(call(json.loads(line))), flush=True)
