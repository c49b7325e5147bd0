"""Which service answered a Claude Code session, as far as its transcript shows."""

from index.transcripts.events import Service

# The `provider` of an `api-request-route` record. The others, such as a custom endpoint, leave it to the reply.
CLOUDS: dict[str, Service] = {"bedrock": "bedrock", "mantle": "bedrock", "vertex": "vertex", "foundry": "foundry"}
_CLAUDE_MODELS = ("claude", "sonnet", "opus", "haiku", "fable")


def service_of(message_id: str, model: str) -> Service:
    if message_id.startswith("msg_bdrk_") or "anthropic.claude" in model or model.startswith("arn:aws"):
        return "bedrock"
    if message_id.startswith("msg_vrtx_") or (model.startswith("claude") and "@" in model):
        return "vertex"
    return "anthropic" if not model or model.startswith(_CLAUDE_MODELS) else "other-providers"
