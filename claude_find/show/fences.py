"""Markdown's code fences, which must stay balanced however a message is cut."""

import re

_FENCE = re.compile(r"^( *)(`{3,}(?!.*`)|~{3,})(.*)$", re.MULTILINE)


def open_fence(text: str) -> str:
    """The fence, with its indent, of the code block that the text ends in. Empty outside one."""
    indent = fence = ""
    for found in _FENCE.finditer(text):
        if not fence:
            indent, fence = found[1], found[2]
        elif found[2].startswith(fence) and not found[3].strip():
            indent = fence = ""
    return indent + fence


def balanced(text: str, opening: str = "") -> str:
    """With the `opening` fence that was cut off, and the closing one if that is missing."""
    text = f"{opening}\n{text}" if opening else text
    return f"{text}\n{closing}" if (closing := open_fence(text)) else text


def fenced(text: str) -> str:
    """As a code block that nothing in the text can close."""
    fence = "`" * (max(map(len, re.findall(r"`{3,}", text)), default=2) + 1)
    return f"{fence}\n{text}\n{fence}"
