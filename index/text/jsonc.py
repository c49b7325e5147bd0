"""JSON with comments, as editors and some agents write their settings."""

import re

STRING_OR_COMMENT = r'"(?:[^"\\\n]|\\.)*+"?|(//[^\r\n]*|/\*(?s:.*?)\*/)|/\*(?s:.*)'
"""Its group is the comment."""


def blank_comments(text: str) -> str:
    """Plain JSON in which everything is at the same position."""
    return re.sub(STRING_OR_COMMENT, _blanked, text)


def _blanked(match: re.Match[str]) -> str:
    """A comment that is never closed stays, for the parser to refuse."""
    is_whole = match[1] and (match[1].startswith("//") or match[1][2:].endswith("*/"))
    return re.sub(r"\S", " ", match[1]) if is_whole else match[0]
