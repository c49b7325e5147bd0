"""Masks credentials, by their shape or by what stands before them. The patterns are in `secret_rules`."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Literal

from index.text.secret_rules import CERTAIN_LINKS, CONTEXTS, LINKS, NAME_HINTS, TOKENS

MASK = "[secret]"

Span = tuple[int, int]
NameKind = Literal["password", "pass", "secret", "vague"]

# Compiled on first use: most runs mask only a query.
_regex = cache(re.compile)

# Skips words, and the end of an escape such as \n or %3D, up to one that starts a token or is long enough to be random.
_NEXT_TOKEN = (
    r"(?a)(?:(?<=\\)[nrt]|(?<=%)[0-9A-F]{2})?(?:[A-Za-z0-9]*+[_.-]++(?=.{20}))*?"
    rf"(?:(?P<known>{'|'.join(rule.pattern for rule in TOKENS)})|(?P<unknown>[A-Za-z0-9]{{28,}}+))"
)
# Words such as "Get" and "Author" make up nine tenths of a camelCase name, and a quarter of random text.
_MOST_WORDS_IN_RANDOM = 0.6

# Most texts are short and have no hint, which one search shows sooner than ten.
_ANY_HINT = "|".join([*NAME_HINTS, *CONTEXTS])
_LINK = r"(?ai)(?P<name>[\w-]{0,40}+)(?:" + "|".join(f"(?P<{rule.name}>{rule.pattern})" for rule in LINKS) + ")"
_NAME_START_REVERSED = r" (?i:ssecca|ipa|terces|etavirp)\b|[\w-]+"  # Also "Access Key" and the like.
_MAY_BE_GENERATED = r"\S{0,80}\d|\W{0,8}[A-Za-z]{12}"  # Spares most values the checks below.
_VALUE = (
    r"""(?P<quote>"{3}|'{3}|\\{0,7}["'`])(?![ ,;)])(?P<quoted>(?:(?!(?P=quote))(?:\\.|.)){1,400}+)(?P=quote)"""
    r"|(?<=(?i:pwd)=)\{(?P<braced>[^}\n]{1,400})\}"
    r"""|(?:(?<=(?i:;pwd)=)|(?<=(?i:;password)=))(?P<spaced>[^\s;"']{1,60}+(?: [^\s;"'=]{1,60}+){1,6}+)(?=;)"""
    r"|[“‘](?P<curly>[^\s”’]{1,400})[”’]"
    r"""|["']?(?P<bare>(?![,;)\]}])(?:(?!\\[nrt"']|</|\]\]>|;[\w ]{1,30}=)[^\s"'`]){1,400}+)"""
)

# These three see a name's words in lower case, with spaces between them.
_NAME_SUFFIX = r"(?: (?:prod|production|dev|staging|test|live|value|plain|base|b|str|string|old|new))*$"
_ACCOUNT = r"(?:db|smtp|mail|ftp|user|admin|root|auth|redis|sql|pg|proxy|wifi|store|key|require|ssh)"
_PASSWORD_NAME = rf"(?:pass(?:w(?:or)?d|wort|phrase|code)|pwd|{_ACCOUNT} ?(?:pass|pw)){_NAME_SUFFIX}"
_SECRET_NAME = (
    r"(?:secret|(?:api|access|auth|private|secret|signing|encryption|master|licen[cs]e|account|app|service"
    rf"|subscription) ?key|(?:api|access|auth|refresh|bearer|bot|private) ?token){_NAME_SUFFIX}"
)
_VAGUE_NAME = r"(?:key|token|secret|credential|password|\bauth)s?\b"

_PLACEHOLDER = (
    r"\$\(|[$#]?\{|\([a-z ]+\)?$|<[^>]*>|<[A-Za-z_-]*$|\[[\w -]*\]?$|%[\w(]+[%)]|%\w$|[*xX.•…_#-]+$"
    r"|\$\d$|\$[A-Z_]+(?:/|$)|\$[A-Z\d]+_\w+$"
    r"|(?:~|\.{0,2})/(?:[a-z._-]+|Users|Volumes)(?:/|$)|[A-Za-z]:\\|\w+://|(?i:your[_ -]|redacted$)"
)
_TECHNICAL_WORD = (
    r"(?i)(?:str(?:ing)?|bool(?:ean)?|bytes|text|varchar|number|any|null|none|nil|true|false|undefined|required"
    r"|optional|await|async|function|lambda|new|option|flag|argument|field|value|input|hashed"
    r"|pass(?:word|wd|phrase)?|pwd|[bs]crypt"
    r"|(?:argon|sha|md|pbkdf|base|utf|aes|[hre]s|rsa|ed|oauth|u?int)-?\d+(?:i?d|i|array)?(?:[-_][a-z]+\d*)*)\W*$"
)
# A call, an index, an attribute, a variable or a pointer.
_CODE = r"[$@*&!:]{0,2}[A-Za-z_]\w*(?:[(\[<{]|(?:\??\.|->|::|(?<=env):)[A-Za-z_]{2})|[\[{=>]"
_IDENTIFIER = r"_?[A-Za-z][a-z]+\d?(?:[A-Z][a-z]+|[A-Z]{2,4}|_[a-z]+)+|[A-Z]+(?:_[A-Z]+)+"
_HAS_A_WORD = r"(?:^|[-_.:/])[A-Z]?[a-z]{4,}(?:$|[-_.:/])|\.[A-Z][a-z]{3}"

_KEY_LINES = r"(?:(?:\s|\\[nr]|\d+[→\t])+(?:[A-Za-z0-9+/=]{4,}(?=[\r\n\\-]|\Z| …)|[A-Za-z0-9+/=]{40,}|[\w-]+: [^\n]*))*"
_KEY_LABEL = r"[A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,20}-----"
_PRIVATE_KEY = rf"-----BEGIN {_KEY_LABEL}(?:[\s\S]{{0,8000}}?-----END {_KEY_LABEL}|{_KEY_LINES})"
_PRIVATE_KEY_END = rf"(?<![A-Za-z0-9+/=])(?:[A-Za-z0-9+/=]{{1,80}}+(?:\s|\\n|→)++){{1,160}}-----END {_KEY_LABEL}"

# For the strict variant only.
_LOGIN_WORD = (
    r"(?i)pass(?:w(?!ordless)|phrase|code|e\b)|\b(?-i:pass)\b|\bpwd?\b"
    r"|cred(?:ential)?s?\b|\blog(?:ged)? ?in|\bsign in|secret\b"
    r"|contraseña|senha|kennwort|wachtwoord|hasło|пароль|סיסמ|密码|密碼|パスワード|비밀번호"
)
_LOGIN_WORD_REACH = 60
_SPOKEN_PASSWORD = (
    r"(?i)pass(?:word|phrase)(?: (?:for|of|on)(?: \S{1,40}){1,4}?)? is:? "
    r"(?!\w*(?:ed|ing|ly)\b|wrong|(?:in)?correct|(?:in)?valid|empty|blank|strong|weak|right|different|shown|hidden"
    r"|visible|optional|unknown|secure|there|present)(\w{5,60})(?=[.,;!]?(?:\s*$|\s+and\b)|[.,;!]\s)"
)

_TOKEN_BYTES = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."
_AS_RUNS = bytes(ord("x") if byte in _TOKEN_BYTES else ord(" ") for byte in range(256))
_SHORTEST_TOKEN = b"x" * 20


def mask(text: str) -> str:
    """The text with every recognised secret replaced by `MASK`."""
    text = mask_private_keys(text)
    # One byte for each character. Cheap searches find the few places that are worth trying a pattern on.
    narrow = text.encode("ascii", "replace")
    lowered = narrow.lower().decode()
    spans = list(_tokens(text, narrow))
    if _regex(_ANY_HINT).search(lowered):
        spans += [*_named_values(text, lowered), *_contexts(text, lowered)]
    return _replace(text, spans) if spans else text


def mask_strictly(text: str) -> str:
    """For what goes to a model. It also hides what only might be a secret, at a cost that the index could not pay."""
    text = mask(text)
    spans = [match.span(1) for match in _regex(_SPOKEN_PASSWORD).finditer(text)]
    for match in _regex(r"(?a)[A-Za-z0-9+/]{40,}+=*|[A-Za-z0-9]{20,}+").finditer(text):
        is_hexadecimal_key = len(match[0]) != 40 and re.fullmatch(r"[0-9a-fA-F]{32,}", match[0])  # 40 is a commit.
        if is_hexadecimal_key or (_is_random(match[0]) and not re.search(r"/[a-z]{3,}/", match[0])):
            spans.append(match.span())
    for match in _regex(r"(?a)[\w!@#$%^&*+?-]{8,}+").finditer(text):
        nearby = text[max(match.start() - _LOGIN_WORD_REACH, 0) : match.end() + _LOGIN_WORD_REACH]
        word = match[0].strip("*?")
        if (
            _looks_like_password(word)
            and not re.search(r"[-_]|^[0-9a-f]+$|.[A-Z][a-z]{3,}$", word)
            and re.search(_LOGIN_WORD, nearby)
        ):
            is_address = "@" in word and re.match(r"\.\w", text[match.end() : match.end() + 2])
            if not is_address and not re.match(_TECHNICAL_WORD, word) and not re.match(_PLACEHOLDER, word):
                spans.append(match.span())
    return _replace(text, spans)


def mask_private_keys(text: str) -> str:
    """The one kind of secret that runs over many lines."""
    if "PRIVATE KEY" not in text:
        return text
    text = re.sub(_PRIVATE_KEY, MASK, text)
    return re.sub(_PRIVATE_KEY_END, MASK, text) if "-----END " in text else text


def _replace(text: str, spans: list[Span]) -> str:
    pieces, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def _tokens(text: str, narrow: bytes) -> Iterator[Span]:
    runs, end = narrow.translate(_AS_RUNS) + b" ", 0
    while (start := runs.find(_SHORTEST_TOKEN, end)) >= 0:
        end = runs.find(b" ", start)
        while match := _regex(_NEXT_TOKEN).match(text, start, end):
            if match["known"]:
                yield match.span("known")
            elif _is_random(match["unknown"]):
                yield match.span("unknown")
            start = match.end()


def _contexts(text: str, lowered: str) -> Iterator[Span]:
    for hint, rules in CONTEXTS.items():
        if _regex(hint).search(lowered):
            for rule in rules:
                for match in _regex(rule.pattern).finditer(lowered):
                    start, end = match.span("value")
                    if not _regex(_PLACEHOLDER).match(text[start:end]):
                        yield start, end


def _named_values(text: str, lowered: str) -> Iterator[Span]:
    for hint in NAME_HINTS:
        end = 0
        for found in _regex(hint).finditer(lowered):
            link = _regex(_LINK).match(text, found.start()) if found.start() >= end else None
            if link and (span := _value_after(link)):
                yield span
                end = span[1]


def _value_after(link: re.Match[str]) -> Span | None:
    """The span of the value that follows a name and its link, if it is a secret."""
    text, start = link.string, link.start()
    # The name begins before its hint, so that part is read backwards.
    before = _regex(_NAME_START_REVERSED).match(text[max(start - 24, 0) : start][::-1])
    name = (before[0][::-1] if before else "") + link["name"]
    kind = _kind_of(name)
    if not kind or (kind == "vague" and not _regex(_MAY_BE_GENERATED).match(text, link.end())):
        return None
    match = _regex(_VALUE).match(text, link.end())
    if not match or not match.lastgroup:
        return None
    value, is_bare = match[match.lastgroup], match.lastgroup == "bare"
    if is_bare:
        if not name.isupper():  # In an env file a value ends with its line; in a query string, at the next field.
            value = _regex(r"[&,][A-Za-z_][\w.-]{2,40}[=:]").split(value, 1)[0]
        value = value.rstrip(",;.)]}\\")
    is_literal = match["quote"] == "'" and re.match(r"\$\w", value)  # Single quotes expand no variable.
    if len(value) < 4 or _regex(_TECHNICAL_WORD).match(value) or (_regex(_PLACEHOLDER).match(value) and not is_literal):
        return None
    if is_bare and (_is_code(value, name) or _is_prose(link, match)):
        return None
    if not _is_secret(name, link.lastgroup, value, is_string=not is_bare and match["quote"] != "`"):
        return None
    return match.start(match.lastgroup), match.start(match.lastgroup) + len(value)


def _is_secret(name: str, link: str | None, value: str, is_string: bool) -> bool:
    """The less the name and the link say, the more the value has to look like a secret."""
    is_certain = link in CERTAIN_LINKS
    match _kind_of(name):
        case "password" if is_certain:
            return not _is_label(value)
        case "password":
            if is_string and (link != "argument" or name.isupper()):
                return not _is_label(value)
            return _looks_like_password(value)
        case "pass":
            return is_certain and " " not in value and (is_string or _looks_like_password(value))
        case "secret" if is_certain:
            return len(value) >= 8 and (" " not in value or name.isupper())
        case _:
            return _looks_generated(value, name, is_certain)


def _is_prose(link: re.Match[str], value: re.Match[str]) -> bool:
    """As in "Forgot password: click the link", or "a local-password policy"."""
    if not value[0].isalpha():
        return False
    if link.lastgroup == "flag":
        return not re.search(r"(?:^|\s)-[\w-]*$|require$", link.string[max(link.start() - 30, 0) : link.start()])
    return link[0].endswith(": ") and _regex(" [a-z]+ ").match(value.string, value.end()) is not None


@lru_cache(maxsize=4096)
def _kind_of(name: str) -> NameKind | None:
    """By whole words, so that `tokenizer` is of no kind. A "pass" is as often a test's result as a password."""
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()
    if re.search(_PASSWORD_NAME, words) or name.endswith(("_PASS", "_PW", "--pass")):
        return "password"
    if words in ("pass", "pw") or name.endswith(("_pass", "_pw")):
        return "pass"
    if re.search(_SECRET_NAME, words) or name.endswith("_TOKEN"):
        return "secret"
    return "vague" if re.search(_VAGUE_NAME, words) else None


def _is_code(value: str, name: str) -> bool:
    """Whether an unquoted value is an expression or another variable. Code has few of a password's symbols."""
    if len(set(value) & set("!@#$%^&*+")) > 1 or (name.isupper() and len(value) >= 40 and "." not in value):
        return False
    if re.search(r"[)\]}]\w", value):
        return False
    if _kind_of(name) == "password" and re.fullmatch(r"(?:[A-Z][a-z]+\.?)+", value):
        return value.endswith(("Field", "Input", "Type", "Schema", "Str", "String", ".Password"))
    if re.fullmatch(r"[$@*&!:][A-Za-z_]+", value):
        return _kind_of(value) == _kind_of(name) or _kind_of(name) != "password"
    if not name.isupper() and _regex(_IDENTIFIER).fullmatch(value):
        return _kind_of(value) is not None or _kind_of(name) != "password"
    code = _regex(_CODE).match(value)
    return code is not None and not re.search(r"\d[A-Za-z].*\d|\d\d", value[: code.end() + 8].partition("(")[0])


def _is_label(value: str) -> bool:
    """A message or a field's name, such as "Password is required"."""
    return bool(re.search(r"(?i)(?=.* ).*\b(?:password|required|must|invalid|enter)\b|: ?$", value))


def _looks_like_password(value: str) -> bool:
    if len(value) < 6 or " " in value or re.search(r"^\d+[-+]|^v?\d+\.\d|\.[a-z]{2,4}(?::\d+)?$|^#\d+$", value):
        return False
    has_letter, is_passphrase = re.search(r"[A-Za-z]", value), re.fullmatch(r"[a-z]+(?:-[a-z]+){3,}", value)
    return bool(value.isdigit() or is_passphrase or (has_letter and re.search(r"\d|[!@#$%^&*]\w", value)))


def _looks_generated(value: str, name: str, is_assigned: bool) -> bool:
    is_mixed = re.search(r"\d[A-Za-z]|[A-Za-z][_-]?\d|[A-Za-z]{28}", value) or (value.isalpha() and _is_random(value))
    if " " in value or not is_mixed or re.fullmatch(r"[a-z]{3,}(?:[-_][a-z]+\d{0,2})+", value):
        return False
    if is_assigned and re.search(r"(?i:token|credentials?|auth)$|_KEY$", name):
        return len(value) >= 8
    return len(value) >= (12 if _kind_of(name) == "secret" else 16) and not re.search(_HAS_A_WORD, value)


def _is_random(word: str) -> bool:
    """Commit hashes and other hexadecimal are not: people search for those."""
    if word in (word.lower(), word.upper()):
        return False
    readable = re.findall(r"(?:^|[A-Z]|(?<=/))[a-z]{2,}|[A-Z]{4,}(?=\d)|\d{8,}", word)
    return len("".join(readable)) < _MOST_WORDS_IN_RANDOM * len(word)
