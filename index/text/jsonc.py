"""JSON with comments, as editors and some agents write their settings."""

import re

STRING_OR_COMMENT = r'"(?:[^"\\\n]|\\.)*+"?|(//[^\r\n]*|/\*(?s:.*?)\*/)|/\*(?s:.*)'
"""Its group is the comment. One that is never closed is left out of it, for the parser to refuse."""


def blank_comments(text: str) -> str:
    """Plain JSON in which everything is at the same position."""
    return re.sub(STRING_OR_COMMENT, lambda match: re.sub(r"\S", " ", match[1]) if match[1] else match[0], text)
