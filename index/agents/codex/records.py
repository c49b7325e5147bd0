"""The shapes of a rollout's lines, in every version of the format."""

from typing import Any

from msgspec import Struct, field

from index.transcripts.content import Count, Part


class Tokens(Struct, gc=False):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0


class RunningTokens(Struct, gc=False):
    total_token_usage: Tokens | None = None
    last_token_usage: Tokens | None = None


class HistoryBase(Struct, gc=False):
    """The earlier history that a rollout refers to. `thread_id` holds the id of a rollout."""

    thread_id: str = ""
    end_ordinal_exclusive: Count = 0


class Payload(Struct, gc=False):
    """The fields of every kind of record in one shape, so that a line is decoded once."""

    type: str = ""
    id: str | None = None
    timestamp: str | float | None = None
    # The header
    session_id: str | None = None
    cwd: str | None = None
    git: Any = None
    source: Any = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    history_base: HistoryBase | None = None
    subagent_history_start_ordinal: Count | None = None
    # What was said
    role: str | None = None
    content: str | list[Part] | None = None
    message: str | None = None
    text: str | None = None
    item: "Payload | None" = None
    user_facing_hint: str | None = None
    # Tools
    name: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: str | list[Part] | dict[str, Any] | None = None
    # Bookkeeping
    model: str | None = None
    turn_id: str | None = None
    response_id: str | None = None
    usage: Tokens | None = None
    info: RunningTokens | None = None
    num_turns: Count = 0
    thread_name: str | None = None


class Line(Payload, gc=False):
    """Early clients wrote the payload with no envelope, and the earliest wrote one object with a list of `items`."""

    ordinal: Count | None = None
    payload: Payload | None = None
    session: Payload | None = None
    items: "list[Line]" = field(default_factory=list)
