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
_SHORTEST_TOKEN = 20
_TOKEN = re.compile(
    rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{{2}}))(?:{'|'.join(_PREFIXED_TOKENS)}|(?P<unknown>[A-Za-z0-9]{{28,}}+))"
)
# Words such as "Get" and "Author" make up nine tenths of a camelCase name, and a quarter of random text.
_MOST_WORDS_IN_RANDOM = 0.6

# What may follow a telling word. Each pattern's last group is the value.
_ASSIGNED = re.compile(
    r"""[\w-]{0,24}\\?["'*`]{0,2}[ \t]{0,8}(?:=>|:=|[:=]|(?<=\w)>)\*{0,2}[ \t]{0,8}"""
    r"""(?:\\?["'`](?P<quoted>(?! )[^"'`\\\n]{6,400})\\?["'`]"""
    r"""|(?P<bare>[^\s"'`,;&<>(){}\[\]\\]{6,400})(?![^\s"'`,;&<>)}\]\\]))"""
)
_SPOKEN = re.compile(r"""(?:word|wd|phrase|s)?(?: is)? ["'`]?(?P<spoken>(?=\S{0,200}\d)[^\s"'`,;()]{8,200})""")
_AFTER_SCHEME = re.compile(r"(?P<certain>(?=\S{0,200}[\d=])[A-Za-z0-9._~+/=-]{12,})")
_AFTER_WORD = {
    b"pass": (_ASSIGNED, _SPOKEN, re.compile(r"(?<=sshpass) -p ?[\"']?(?P<certain>[^\s\"']{4,200})")),
    b"_pwd": (_ASSIGNED,),
    b"secret": (_ASSIGNED, _SPOKEN),
    b"token": (_ASSIGNED, _SPOKEN),
    b"key": (_ASSIGNED, _SPOKEN),
    b"credential": (_ASSIGNED,),
    b"cookie: ": (re.compile(r"[\w.-]{1,40}=(?P<certain>[^\s\"']{12,400}(?:; [^\s\"']{3,400}){0,20})"),),
    b"bearer ": (_AFTER_SCHEME,),
    b": basic ": (_AFTER_SCHEME,),
    b"sk-ant-": (re.compile(r"(?P<certain>[\w-]{8,})"),),
    b" -u ": (re.compile(r"[\"']?[A-Za-z][\w.@-]{0,60}(?::| -p(?! ))[\"']?(?P<certain>(?!//)[^\s\"']{6,200})"),),
    b"://": (
        re.compile(r'[^\s/:@"]{0,200}:(?P<certain>[^\s/"]{1,200})@'),
        re.compile(r"(?P<certain>\w{20,200})@"),
        re.compile(r"hooks\.slack\.com/services/(?P<certain>[A-Za-z0-9/_-]{20,})"),
    ),
}
_PASSWORD_NAME = re.compile(r"(?i)pass(?:w(?:or)?d|phrase)|_p(?:ass|wd)$")
_SECRET_NAME = re.compile(r"(?i:secret|(?:api|access|auth|private|secret)[_-]?(?:key|token))$|[A-Z]_(?:KEY|TOKEN)$")
_ORDINARY_NAME = re.compile(r"(?i)key(?![a-z])|secret|token|credential")
_HAS_A_WORD = re.compile(r"(?:^|[-_.:/])[A-Z]?[a-z]{4,}(?:$|[-_.:/])|\.[A-Z][a-z]{3}")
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
    if "PRIVATE KEY" not in text:
        return text
    text = re.sub(_PRIVATE_KEY, MASK, text)
    return re.sub(_PRIVATE_KEY_END, MASK, text) if "-----END " in text else text


def _token_spans(text: str, narrow: bytes) -> list[tuple[int, int]]:
    runs = narrow.translate(_AS_RUNS) + b" "
    long_run = b"x" * _SHORTEST_TOKEN
    spans, end = [], 0
    while (start := runs.find(long_run, end)) >= 0:
        end = runs.find(b" ", start)
        while match := _TOKEN.search(text, start, end):
            if not match["unknown"] or _is_random(match["unknown"]):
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
                if match and match.lastgroup and _is_secret(match, match.lastgroup, len(word)):
                    spans.append(match.span(match.lastgroup))
    return spans


def _is_random(word: str) -> bool:
    """Commit hashes and other hexadecimal are not: people search for those."""
    if word.islower() or word.isupper() or word.isdigit():
        return False
    readable = re.findall(r"(?:^|[A-Z])[a-z]{2,}|[A-Z]{4,}(?=\d)|\d{8,}", word)
    return len("".join(readable)) < _MOST_WORDS_IN_RANDOM * len(word)


def _is_secret(match: re.Match[str], kind: str, word_length: int) -> bool:
    """The less its name says, the more a value has to look made by a machine."""
    value, text = match[kind], match.string
    if _NOT_A_VALUE.match(value):
        return False
    if kind == "certain":
        return True
    rest_of_name = re.match(r"[\w-]*", match[0])
    name = text[max(match.start() - word_length - 8, 0) : match.start()] + (rest_of_name[0] if rest_of_name else "")
    has_both = bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))
    if _PASSWORD_NAME.search(name):
        return has_both or kind != "spoken"
    if " " in value or len(value) < 8 or not _ORDINARY_NAME.search(name):
        return False
    if kind == "spoken":
        return has_both and len(value) >= 16 and not _HAS_A_WORD.search(value)
    # In code the value is often another name, or a type: `refreshedToken`, `api_key`, `Uint8Array`.
    is_code = kind == "bare" and re.fullmatch(r"[A-Za-z][a-z]+\d*(?:[A-Z][a-z]{2,}\d*|_[a-z]{2,})+", value)
    if is_code or _SECRET_NAME.search(name):
        return not is_code
    if name.lower().endswith("key") and (len(value) < 16 or _HAS_A_WORD.search(value)):
        return False
    return has_both or bool(re.search(r"[A-Za-z]{28}", value))
