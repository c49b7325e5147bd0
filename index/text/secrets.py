"""Masks credentials by their shape. The tests pair every rule with a sample."""

import re

MASK = "[secret]"

_PREFIXED_TOKENS = (
    r"sk-[A-Za-z0-9_-]{20,}",  # Anthropic, OpenAI
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",  # Stripe
    r"whsec_[A-Za-z0-9]{16,}",
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"github_pat_[A-Za-z0-9_]{20,}",
    r"glpat-[A-Za-z0-9_-]{16,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"AIza[A-Za-z0-9_-]{30,}",
    r"ya29\.[A-Za-z0-9_-]{20,}",
    r"GOCSPX-[A-Za-z0-9_-]{20,}",
    r"(?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{15,}",  # Slack
    r"(?:npm|hf|gsk|r8|sbp|shpat|lin_api|dop_v1)_[A-Za-z0-9]{28,}",
    r"xai-[A-Za-z0-9]{28,}",
    r"pypi-AgE[A-Za-z0-9_-]{30,}",
    r"SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}",
    r"(?<![_-])eyJ[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}",  # JWT
)
_TOKEN = re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{{2}}))(?:{'|'.join(_PREFIXED_TOKENS)})")
_SHORTEST_TOKEN = 20

# What follows a telling word: the rest of its name, an assignment, and the value.
_ASSIGNED = re.compile(
    r"""[\w-]{0,24}\\?["']?[ \t]{0,8}(?:=>|:=|[:=])[ \t]{0,8}"""
    r"""(?:\\?["'](?P<quoted>[^"'\\\n]{6,400})\\?["']|(?P<bare>[^\s"'`,;&<>(){}\[\]\\]{6,400})(?![^\s"'`,;&<>)}\]\\]))"""
)
_SPOKEN = re.compile(r"(?: is)? (?P<bare>(?=[^\s]*\d)(?=[^\s]*[A-Za-z])[^\s\"'`,;()]{8,200})")
_AFTER_SCHEME = re.compile(r"(?P<bare>(?=[^\s]*[\d=])[A-Za-z0-9._~+/=-]{12,})")
_URL_PASSWORD = re.compile(r"[^\s/:@]{0,200}:(?P<bare>[^\s/]{1,200})@")
_WEBHOOK = re.compile(r"(?P<bare>[A-Za-z0-9/_-]{20,})")
_AFTER_WORD = {
    b"passw": (_ASSIGNED, re.compile(r"(?:ord|d)" + _SPOKEN.pattern)),
    b"passphrase": (_ASSIGNED,),
    b"_pass": (re.compile(r"(?=\W)" + _ASSIGNED.pattern),),
    b"secret": (_ASSIGNED,),
    b"token": (_ASSIGNED,),
    b"key": (re.compile(r"(?=\W)" + _ASSIGNED.pattern),),
    b"bearer ": (_AFTER_SCHEME,),
    b": basic ": (_AFTER_SCHEME,),
    b"://": (_URL_PASSWORD,),
    b".slack.com/services/": (_WEBHOOK,),
}
_ALWAYS_SECRET_AFTER = (b"passw", b"passphrase", b"bearer ", b": basic ", b"://", b".slack.com/services/")
# Code, placeholders and settings that sit where a secret might.
_NOT_A_VALUE = re.compile(r"[$<\[{%*/~]|[A-Za-z_]+(?:\.[A-Za-z_]\w*)+$|(?:string|boolean|password|undefined|required)$")

_KEY_LINES = r"(?:(?:\s|\\[nr]|\d+[→\t])+(?:[A-Za-z0-9+/=]{4,}(?=[\r\n\\-]|\Z| …)|[A-Za-z0-9+/=]{40,}|[\w-]+: [^\n]*))*"
_KEY_LABEL = r"[A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,20}-----"
_PRIVATE_KEY = rf"-----BEGIN {_KEY_LABEL}(?:[\s\S]{{0,8000}}?-----END {_KEY_LABEL}|{_KEY_LINES})"
_PRIVATE_KEY_END = rf"(?<![A-Za-z0-9+/=])(?:[A-Za-z0-9+/=]{{1,80}}+(?:\s|\\n|→)++){{1,160}}-----END {_KEY_LABEL}"

_TOKEN_BYTES = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."
_AS_RUNS = bytes(ord("x") if byte in _TOKEN_BYTES else ord(" ") for byte in range(256))


def mask(text: str) -> str:
    """The text with every recognised secret replaced by `MASK`."""
    text = mask_private_keys(text)
    # One byte for each character. Byte searches find the few places worth a pattern, ten times faster than patterns do.
    narrow = text.encode("ascii", "replace")
    spans = sorted(_token_spans(text, narrow) + _value_spans(text, narrow.lower()))
    pieces, position = [], 0
    for start, end in spans:
        if start >= position:
            pieces += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*pieces, text[position:]]) if spans else text


def mask_private_keys(text: str) -> str:
    """The one kind of secret that spans lines."""
    return re.sub(_PRIVATE_KEY_END, MASK, re.sub(_PRIVATE_KEY, MASK, text)) if "PRIVATE KEY" in text else text


def _token_spans(text: str, narrow: bytes) -> list[tuple[int, int]]:
    runs = narrow.translate(_AS_RUNS) + b" "
    long_run = b"x" * _SHORTEST_TOKEN
    spans, end = [], 0
    while (start := runs.find(long_run, end)) >= 0:
        end = runs.find(b" ", start)
        while match := _TOKEN.search(text, start, end):
            spans.append(match.span())
            start = match.end()
    return spans


def _value_spans(text: str, lowered: bytes) -> list[tuple[int, int]]:
    spans = []
    for word, patterns in _AFTER_WORD.items():
        position = 0
        while (position := lowered.find(word, position)) >= 0:
            position += len(word)
            for pattern in patterns:
                match = pattern.match(text, position)
                if match and match.lastgroup and _is_secret(match[match.lastgroup], word):
                    spans.append(match.span(match.lastgroup))
    return spans


def _is_secret(value: str, word: bytes) -> bool:
    if _NOT_A_VALUE.match(value):
        return False
    if word in _ALWAYS_SECRET_AFTER:
        return True
    # "key" and "token" mostly name ordinary things, so their value has to look made by a machine.
    if " " in value or len(value) < (16 if word == b"key" else 8):
        return False
    return bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value)) or bool(re.search(r"[A-Za-z]{28}", value))
