"""Masks credentials, by their shape or by what stands before them. The patterns are in `secret_rules`."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Literal

from index.text.secret_rules import (
    CERTAIN_LINKS,
    COMMANDS,
    CONTEXTS,
    FLAGS,
    LINKS,
    NAME_QUALIFIERS,
    NAMES,
    SETS_VARIABLE,
    TOKENS,
    VALUE_FIRST,
    Rule,
)

MASK = "[secret]"

Span = tuple[int, int]
NameKind = Literal["password", "pass", "about a password", "secret", "vague", "setting"]

# Compiled on first use: most runs mask only a query.
_regex = cache(re.compile)

# The end of an escape such as \n or %3D, which is no part of what follows it.
_END_OF_ESCAPE = r"(?<=\\)[nrt]|(?<=%)[0-9A-F]{2}"
_KNOWN_TOKEN = "|".join(f"(?:{'|'.join(map(re.escape, token.prefixes.split()))}){token.body}" for token in TOKENS)
# Skips whole words, up to one that starts a token.
_NEXT_TOKEN = rf"(?a)(?:[A-Za-z0-9]*+[_.-]++(?=.{{18}}))*?({_KNOWN_TOKEN})"
_SHORTEST_RANDOM, _SHORTEST_RANDOM_IF_STRICT = 28, 20
# Words such as "Get" and "Author" make up nine tenths of a camelCase name, and a quarter of random text.
_MOST_WORDS_IN_RANDOM = 0.6
_MOST_WORDS_WITH_DASHES = 0.75

_LONGEST_CACHED_RUN = 200
_KEYWORDS = list(NAMES | CONTEXTS)
_ANY_FLAG = "|".join(FLAGS)
_LINK = r"(?ai)(?P<name>[\w-]{0,40}+)(?:" + "|".join(f"(?P<{rule.name}>{rule.pattern})" for rule in LINKS) + ")"
_VALUE_FIRST = f"(?ai)(?P<{VALUE_FIRST.name}>{VALUE_FIRST.pattern})"
_PAIR_REACH, _NAME_FIELD_REACH = 200, 80
_NAME_FIELD = r"""(?:name|key)[\\"' \t]*+[:=]"""
_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_NAME_CHARACTERS = f"{_LETTERS}0123456789_-"
_MAY_BE_GENERATED = r"\S{0,80}\d|\W{0,8}[A-Za-z]{12}"  # Spares most values the checks below.
_VALUE = (
    r"""(?P<quote>"{3}|'{3}|\\{0,7}["'`])(?! |[,;)](?![^\s"'`]{12}))"""
    r"(?P<quoted>(?:(?!(?P=quote))(?:\\.|.)){1,400}+)(?P=quote)"
    r"|(?<=(?i:pwd)=)\{(?P<braced>[^}\n]{1,400})\}"
    r"""|(?:(?<=(?i:;pwd)=)|(?<=(?i:;password)=))(?P<spaced>[^\s;"']{1,60}+(?: [^\s;"'=]{1,60}+){1,6}+)(?=;)"""
    r"|[“‘](?P<curly>[^\s”’]{1,400})[”’]"
    r"""|["']?(?P<bare>(?![,;)\]}](?![^\s"'`]{12}))"""
    r"""(?:(?!\\[nrt"']|</|\]\]>|;[\w ]{1,30}=)[^\s"'`]){1,400}+)"""
)

# These see a name's words in lower case, with spaces between them.
_NAME_SUFFIX = r"(?: (?:prod|production|dev|staging|test|live|value|plain|base|b|str|string|old|new))*$"
_ACCOUNT = r"(?:db|smtp|mail|ftp|user|admin|root|auth|redis|sql|pg|proxy|wifi|store|key|require|ssh)"
_PASSWORD_NAME = rf"(?:pass(?:w(?:or)?d|wort|phrase|code)|pwd|{_ACCOUNT} ?(?:pass|pw)){_NAME_SUFFIX}"
_SECRET_NAME = (
    r"(?:secret|(?:api|access|auth|private|secret|signing|encryption|master|licen[cs]e|account|app|service"
    rf"|subscription) ?key|(?:api|access|auth|refresh|bearer|bot|private) ?token){_NAME_SUFFIX}"
)
_VAGUE_NAME = r"(?:key|token|secret|credential|password|\bauth|^authorization)s?\b"
_ACTION_NAME = r"\b(?:forgot|reset|change|show|hide) password$"
_QUALIFIED_PASSWORD_NAME = r"\bpassword (?!.*(?:hash|enc))"  # Such as DB_PASSWORD_READONLY.
# The name of a setting for a secret, or of a key that unlocks nothing.
_SETTING_NAME = (
    r" (?:algo(?:rithm)?|type|name|field|policy|strength|length|size|format|method|file|path|url|env|header|at|created"
    r"|expiry|expires|ttl|timeout|age|days|iterations|rounds|validators?|version|label|placeholder|regex|pattern)$"
    r"|\b(?:issue|project|cache|primary|foreign|partition|sort|object) key$"
    r"|\b(?:existing|pull|tls) secret$|\b(?:[be]os|pad|unk|sep|cls|mask) token$"
)

_PLACEHOLDER = (
    r"\$\(|[$#]?\{|\([a-z ]+\)?$|<[^>]*>|<[A-Za-z_-]*$|\[[\w -]*\]?$|%[A-Za-z_]\w*%|%\(\w+\)|%\w$|[*xX.•…_#-]+$"
    r"|\$\d$|\$[A-Z_]+(?:/|$)|\$[A-Z\d]+_\w+$"
    r"|(?:~|\.{0,2})/(?:[a-z._-]+|Users|Volumes)(?:/|$)|[A-Za-z]:\\|\w+://|(?i:your[_ -]|redacted$)"
)
_TECHNICAL_WORD = (
    r"(?i)(?:str(?:ing)?|bool(?:ean)?|bytes|text|varchar|number|any|null|none|nil|true|false|undefined|required"
    r"|optional|await|async|function|lambda|new|return|raise|continue|option|flag|argument|field|value|input|hashed"
    r"|pass(?:word|wd|phrase)?|pwd|[bs]crypt"
    r"|(?:argon|sha|md|pbkdf|base|utf|aes|[hre]s|rsa|ed|oauth|u?int)-?\d+(?:i?d|i|array)?(?:[-_][a-z]+\d*)*)\W*$"
)
# A call, an index, an attribute, a variable or a pointer.
_CODE = r"[$@*&!:]{0,2}[A-Za-z_]\w*(?:[(\[<{]|(?:\??\.|->|::|(?<=env):)[A-Za-z_]{2})|[\[{=>]"
# A template, the next field of a query string, or a call.
_READS_AS_CODE = r"\$[{(][A-Za-z_]{3}|&[a-z_]{4,}=|^[\w.]*[A-Za-z]{4}\w*[(\[<]|^<[\w-]+>|\{\w{3,}\}"
# The next in a list of variables, or an object's next key.
_NEXT_NAME = r"""[A-Z]+(?:_[A-Z]+)+\\*["'`]|\w+\\*["']:"""
_IDENTIFIER = r"_?[A-Za-z][a-z]+\d?(?:[A-Z][a-z]+|[A-Z]{2,4}|_[a-z]+)+|[A-Z]+(?:_[A-Z]+)+"
# Words with a version or an extension, or a time.
_WORDED_VALUE = r"[a-z]{3,}\d?(?:[-_.](?:[a-z]+\d{0,2}|\d))+|\d{4}-\d\d-\d\d[T\d:.+Z-]*"
_HAS_A_WORD = r"(?:^|[-_.:/])[A-Z]?[a-z]{4,}(?:$|[-_.:/])|\.[A-Z][a-z]{3}"

_KEY_LINES = r"(?:(?:\s|\\[nr]|\d+[→\t])+(?:[A-Za-z0-9+/=]{4,}(?=[\r\n\\-]|\Z| …)|[A-Za-z0-9+/=]{40,}|[\w-]+: [^\n]*))*"
_KEY_LABEL = r"[A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,20}-----"
_PRIVATE_KEY = rf"-----BEGIN {_KEY_LABEL}(?:[\s\S]{{0,8000}}?-----END {_KEY_LABEL}|{_KEY_LINES})"
_PRIVATE_KEY_END = rf"(?<![A-Za-z0-9+/=])(?:[A-Za-z0-9+/=]{{1,80}}+(?:\s|\\n|→)++){{1,160}}-----END {_KEY_LABEL}"

# For the strict variant only.
_FOREIGN_LOGIN_WORDS = "contraseña senha kennwort wachtwoord hasło пароль סיסמ 密码 密碼 パスワード 비밀번호"
_LOGIN_WORD = (
    r"(?i)pass(?:w(?!ordless)|phrase|code|e\b)|\b(?-i:pass)\b|\bpwd?\b"
    r"|cred(?:ential)?s?\b|\blog(?:ged)? ?in|\bsign in|secret\b"
    f"|{_FOREIGN_LOGIN_WORDS.replace(' ', '|')}"
)
# Every one of those holds one of these, which are much quicker to look for.
_LOGIN_KEYWORDS = ["log in", "sign in", *f"pass pw cred login logged secret {_FOREIGN_LOGIN_WORDS}".split()]
_LOGIN_WORD_REACH = 60
_SPOKEN_PASSWORD = (
    r"(?i)pass(?:word|phrase)(?: (?:for|of|on)(?: \S{1,40}){1,4}?)? is:? "
    r"(?![\w-]*(?:ed|ing|ly|[ai]ble|ive)(?![\w-])|wrong|(?:in)?correct|(?:in)?valid|empty|blank|strong|weak|right"
    r"|different|shown|hidden|optional|unknown|secure|there|present|mandatory|plain)"
    r"(\w[\w-]{4,60}+)(?=[.,;!]?(?:\s*$|\s+(?:and|but)\b)|[.,;!]\s)"
)

_AS_RUNS = bytes(ord("x") if chr(byte) in _NAME_CHARACTERS + "." else ord(" ") for byte in range(256))
_SHORTEST_TOKEN = b"x" * 20


def mask(text: str) -> str:
    """The text with every recognised secret replaced by `MASK`."""
    # One byte for each character. Cheap searches find the few places that are worth trying a pattern on.
    narrow = text.encode("ascii", "replace")
    lowered = text.lower() if text.isascii() else narrow.lower().decode()
    keywords = [keyword for keyword in _KEYWORDS if keyword in lowered]
    if "key" in keywords and (without_keys := mask_private_keys(text)) != text:
        return mask(without_keys)
    spans = _tokens(text, narrow)
    for keyword in keywords:
        if keyword in NAMES:
            spans += _named_values(text, lowered, keyword)
        if keyword in CONTEXTS:
            spans += _contexts(text, lowered, CONTEXTS[keyword])
    if _regex(_ANY_FLAG).search(lowered):
        spans += _contexts(text, lowered, COMMANDS)
    return _replace(text, spans) if spans else text


def mask_strictly(text: str) -> str:
    """For what goes to a model. It also hides what only might be a secret, at a cost that the index could not pay."""
    return mask_possible(mask(text))


def mask_possible(text: str) -> str:
    """Makes the mask strict, for text that has been through `mask`, as all in the index has."""
    spans: list[Span] = []
    for run in _regex(rf"(?<!\S)\S{{{_SHORTEST_RANDOM_IF_STRICT},}}").finditer(text):
        spans += _possible_keys(text, *run.span())
    # As the patterns see it: when they ignore case, Turkish İ and ı are both an i.
    lowered = text.replace("İ", "i").replace("ı", "i").casefold()
    if not any(keyword in lowered for keyword in _LOGIN_KEYWORDS) or not _regex(_LOGIN_WORD).search(text):
        return _replace(text, spans)
    if "password" in lowered or "passphrase" in lowered:
        spans += [match.span(1) for match in _regex(_SPOKEN_PASSWORD).finditer(text)]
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


def _possible_keys(text: str, start: int, end: int) -> Iterator[Span]:
    yield from _random_runs(text, start, end, _SHORTEST_RANDOM_IF_STRICT)
    for match in _regex(r"(?a)[A-Za-z0-9+/]{40,}+=*|[A-Za-z0-9]{20,}+").finditer(text, start, end):
        is_hexadecimal_key = len(match[0]) != 40 and re.fullmatch(r"[0-9a-fA-F]{32,}", match[0])  # 40 is a commit.
        if is_hexadecimal_key or (_is_random(match[0]) and not re.search(r"/[a-z]{3,}/", match[0])):
            yield match.span()


def is_like_password(text: str) -> bool:
    """For a word with nothing around it. Versions, tickets and most identifiers are not: `react@18.2`, `S3Bucket`."""
    if not re.fullmatch(r"[^\s,/:]{8,}", text) or re.fullmatch(r"[\w.-]*(?:@[\d.]+|#\d+|@[\w-]+\.[a-z.]+)", text):
        return False
    has_digit, has_both_cases = bool(re.search(r"\d", text)), text not in (text.lower(), text.upper())
    if re.search(r"\w[!@#$%^&*]", text):
        return has_digit or (has_both_cases and not text.endswith(("!", "*")))
    has_digits_for_letters = len(re.findall(r"[A-Za-z]\d+[a-z]", text)) > 1
    return text.isalnum() and has_digit and has_both_cases and (has_digits_for_letters or _is_random(text))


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


def _tokens(text: str, narrow: bytes) -> list[Span]:
    spans: list[Span] = []
    runs, end = narrow.translate(_AS_RUNS) + b" ", 0
    while (start := runs.find(_SHORTEST_TOKEN, end)) >= 0:
        end = runs.find(b" ", start)
        if text[start - 1] in "\\%" and (escape := _regex(_END_OF_ESCAPE).match(text, start)):
            start = escape.end()
        look = _tokens_in_run if end - start > _LONGEST_CACHED_RUN else _cached_tokens_in_run
        for first, last in look(text[start:end]):
            spans.append((start + first, start + last))
    return spans


def _tokens_in_run(run: str) -> list[Span]:
    spans: list[Span] = []
    position = 0
    while match := _regex(_NEXT_TOKEN).match(run, position):
        spans += [*_random_runs(run, position, match.start(1), _SHORTEST_RANDOM), match.span(1)]
        position = match.end()
    if len(run) - position >= _SHORTEST_RANDOM and not run.islower():
        spans += _random_runs(run, position, len(run), _SHORTEST_RANDOM)
    return spans


# Most runs are names of files and functions, which recur.
_cached_tokens_in_run = lru_cache(maxsize=32_768)(_tokens_in_run)


def _random_runs(text: str, start: int, end: int, shortest: int) -> Iterator[Span]:
    """A run may span - and _, as URL-safe base64 does. Words that lead it, as in `backup-…`, are no part of it."""
    for run in _regex(rf"(?a)(?:[a-z]{{3,}}+[-_])*+([\w-]{{{shortest},}}+)|[\w-]++").finditer(text, start, end):
        if run[1] and not run[1].isalnum() and _is_random_with_dashes(run[1]):
            yield run.span(1)
        elif run.end() - run.start() >= shortest:
            parts = _regex(rf"[A-Za-z0-9]{{{shortest},}}").finditer(text, *run.span())
            yield from (part.span() for part in parts if _is_random(part[0]))


def _contexts(text: str, lowered: str, rules: tuple[Rule, ...]) -> Iterator[Span]:
    for rule in rules:
        if rule.keywords and not any(map(lowered.__contains__, rule.keywords)):
            continue
        for match in _regex(rule.pattern).finditer(lowered):
            start, end = match.span("value")
            value = text[start:end]
            # A header's first cookie says nothing about the later ones.
            if not _regex(_PLACEHOLDER).match(value) or "; " in value or _is_scrambled(value):
                yield start, end


def _named_values(text: str, lowered: str, keyword: str) -> Iterator[Span]:
    end = 0
    for found in _regex(keyword + NAMES[keyword]).finditer(lowered):
        start = found.start()
        if start < end or lowered.startswith("--- pass", start - 4):  # Go reports a test so.
            continue
        link = _regex(_LINK).match(text, start)
        if link and (span := _value_after(link, _name_start(text, start) + link["name"])):
            yield span
            end = span[1]
        elif (at := lowered.rfind("value", max(start - _PAIR_REACH, 0), start)) >= 0:
            is_named = _regex(_NAME_FIELD).search(lowered, max(start - _NAME_FIELD_REACH, at), start)
            link = is_named and _regex(_VALUE_FIRST).search(text, max(at - 40, 0), start + 60)
            if link and (span := _value_after(link, link["name"])):
                yield span


def _name_start(text: str, keyword_start: int) -> str:
    """The part of a name that comes before its keyword: the DB_ of DB_PASSWORD."""
    before = text[max(keyword_start - 24, 0) : keyword_start]
    if before.lower().endswith(NAME_QUALIFIERS):
        return before[len(before[:-1].rstrip(_LETTERS)) :]
    return before[len(before.rstrip(_NAME_CHARACTERS)) :]


def _value_after(link: re.Match[str], name: str) -> Span | None:
    """The span of the value that follows a link, if the name shows it to be a secret."""
    text, kind = link.string, _kind_of(name)
    if not kind or (kind in ("vague", "setting") and not _regex(_MAY_BE_GENERATED).match(text, link.end())):
        return None
    match = _regex(_VALUE).match(text, link.end())
    if not match or not match.lastgroup:
        return None
    value, is_bare = match[match.lastgroup], match.lastgroup == "bare"
    joined_by = link.lastgroup
    if joined_by == "space" and _regex(SETS_VARIABLE).search(_before(link, name)):
        joined_by = "variable"
    if is_bare:
        # In an env file a value ends with its line; in a query string, at the next field.
        if not name.isupper() and not _is_scrambled(value):
            value = _regex(r"[&,][A-Za-z_][\w.-]{2,40}[=:]").split(value, 1)[0]
        value = value.rstrip(",;.)]}\\")
    span = match.start(match.lastgroup), match.start(match.lastgroup) + len(value)
    if kind in ("password", "secret") and _is_scrambled(value):
        return span
    is_literal = match["quote"] == "'" and re.match(r"\$\w", value)  # Single quotes expand no variable.
    if len(value) < 4 or _regex(_TECHNICAL_WORD).match(value) or (_regex(_PLACEHOLDER).match(value) and not is_literal):
        return None
    if is_bare and not _is_data(link, joined_by, name, value) and (_is_code(value, name) or _is_prose(link, match)):
        return None
    if joined_by in ("argument", "default") and _regex(_NEXT_NAME).match(text, span[0]):
        return None
    if joined_by == "sentence" and " is" in link[0] and _is_coined(value, kind, match["quote"]):
        return span
    return span if _is_secret(name, joined_by, value, is_string=not is_bare and match["quote"] != "`") else None


def _before(link: re.Match[str], name: str) -> str:
    start = max(link.end("name") - len(name), 0)
    return link.string[max(start - 12, 0) : start]


def _is_scrambled(value: str) -> bool:
    """A generated password, whose symbols can make it begin like code or a placeholder."""
    if len(value) < 12 or " " in value or _regex(_READS_AS_CODE).search(value):
        return False
    symbols = set(value) & set("!@#$%^&*+~?<>(){}[]")
    return len(symbols) > 1 and len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z](?![a-z]{2})", value)) > 2


def _is_data(link: re.Match[str], joined_by: str | None, name: str, value: str) -> bool:
    """In env files, connection strings, XML and flags, `mango.tree` is text and not an attribute."""
    is_setting = link[0].endswith("=") and " " not in link[0] and not name[0].islower()
    is_plain = is_setting or joined_by in ("element", "pair", "variable")
    return is_plain and not _kind_of(value) and not re.search(r"[(\[{]|^=|(?i:env)", value)


def _is_coined(value: str, kind: NameKind, quote: str | None) -> bool:
    """After "the password is", a word in backticks or with a capital inside, unless it names a variable."""
    if kind == "pass":
        return _looks_like_password(value) and not value.isdigit()
    stands_out = quote == "`" or re.fullmatch(r"\w*[a-z][A-Z]\w*", value)
    return kind == "password" and bool(stands_out) and " " not in value and not _kind_of(value)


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
            return is_certain and " " not in value and (is_string or link == "element" or _looks_like_password(value))
        case "about a password":
            return (is_certain or link == "sentence") and _looks_like_password(value)
        case "setting":
            return len(value) >= 24 and _looks_generated(value, name, is_certain)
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
    is_word = link[0].endswith(": ") and value[0][1:].islower()
    return is_word and _regex(r" (?!and |but |for |user)[a-z]+\b(?![:=])").match(value.string, value.end()) is not None


@lru_cache(maxsize=4096)
def _kind_of(name: str) -> NameKind | None:
    """By whole words, so that `tokenizer` is of no kind. A "pass" is as often a test's result as a password."""
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()
    if re.search(_SETTING_NAME, words):
        return "setting" if re.search(_VAGUE_NAME, words) else None
    is_password = re.search(_PASSWORD_NAME, words) or name.endswith(("_PASS", "_PW", "--pass"))
    if re.search(_ACTION_NAME, words) or (not is_password and re.search(_QUALIFIED_PASSWORD_NAME, words)):
        return "about a password"
    if is_password:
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
    if re.match(r"(?=\w*[._][a-z]\w{3})[\w.]+\(", value):  # A call, though its name may have digits.
        return True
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
    is_mixed = re.search(r"\d[A-Za-z]|[A-Za-z][_-]?\d|[a-z]{28}|[A-Z]{28}", value) or (
        value.isalpha() and _is_random(value)
    )
    if " " in value or not is_mixed or re.fullmatch(_WORDED_VALUE, value):
        return False
    if is_assigned and re.search(r"(?i:token|credentials?|auth|authorization)$|_KEY$", name):
        return len(value) >= 8
    return len(value) >= (12 if _kind_of(name) == "secret" else 16) and not re.search(_HAS_A_WORD, value)


def _is_random(word: str) -> bool:
    """Commit hashes and other hexadecimal are not: people search for those."""
    if word in (word.lower(), word.upper()):
        return False
    readable = re.findall(r"(?:^|[A-Z]|(?<=/))[a-z]{2,}|[A-Z]{4,}(?=\d)|\d{8,}", word)
    return len("".join(readable)) < _MOST_WORDS_IN_RANDOM * len(word)


def _is_random_with_dashes(run: str) -> bool:
    """Names with dashes are common, so both cases must be frequent, and each dash counts like a short word."""
    if min(sum(map(str.isupper, run)), sum(map(str.islower, run))) < len(run) / 10:
        return False
    readable = re.findall(r"[A-Z][a-z]{2,}|(?<=[-_])(?:[a-z]{3,}|[A-Z]{3,}|[0-9a-f]{4,}\b)|^[a-z]{3,}|\d{6,}", run)
    return len("".join(readable)) + 3 * (run.count("-") + run.count("_")) < _MOST_WORDS_WITH_DASHES * len(run)
