"""A program that makes one SDK call: a job on stdin, the answer on stdout, both JSON.

It is a process of its own because only that can be stopped at any point: the SDK's timeout is for each read, not for
the call, and its import takes seconds, during which a thread would also slow the picker down.
"""

import json
import sys
from typing import Any

import anthropic


def call(job: dict[str, Any]) -> dict[str, Any]:
    try:
        with anthropic.Anthropic(**job["client"]) as client:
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
    return {"text": "".join(str(block.text) for block in blocks if getattr(block, "type", None) == "text")}


def _server_message(error: anthropic.APIStatusError) -> str:
    match error.body:
        case {"error": {"message": str(message)}}:
            return message
    return error.message


if __name__ == "__main__":
    json.dump(call(json.load(sys.stdin)), sys.stdout)
