"""The commits and pull requests that a query refers to."""

import re

from msgspec import Struct

_HASH = r"(?<![\w-])[0-9a-f]{7,64}(?![\w-])"
_URL = r"(?:https?://)?((?:[\w.:~-]+/)+)(?:pull|pulls|merge_requests|pull-requests)/(\d{1,9})\b\S*"
_COMMIT_URL = r"\S+/commits?/([0-9a-f]{7,64})\b\S*"
_NUMBER = (
    r"(?:\b(?P<kind>pr|mr|(?:pull|merge)[ -]request)[ :-]*(?:number |no\.? )?[#!]?"
    r"|(?<!\S)(?P<repository>[\w./-]+)#|(?<!issue )(?<![\w&])#)(?P<number>\d{1,9})\b(?![.-]\d)"
)
# They ask for the maker, and say nothing about which one.
_ASKING = frozenset(
    "agent author authored chat commit committed conversation create created find hash made make merge merged open "  # noqa: SIM905
    "opened pr pull raised request session sha submitted wrote".split()
)


class Number(Struct):
    """A pull request's number, which can exist in several repositories."""

    number: str
    repository: str = ""
    """The end of its address, if that is given."""
    is_sure: bool = True
    """False for `#64` alone, which may be an issue or a step."""

    def matches(self, url: str) -> bool:
        place, _, number = url.lower().rsplit("/", 2)
        return number == self.number and (not self.repository or _repository(place).endswith(f"/{self.repository}"))


class References(Struct):
    hashes: list[str]
    numbers: list[Number]
    other_words: set[str]


def find_references(text: str) -> References | None:
    text = text.lower()
    if not re.search(r"\d|[a-f]{7}", text):
        return None
    hashes = [found[1] for word in text.split() if "/commit" in word and (found := re.match(_COMMIT_URL, word))]
    urls = [found for word in text.split() if "/" in word and (found := re.match(rf"[(<\"']*{_URL}", word))]
    numbers = [Number(url[2], _repository(url[1]).removeprefix("www.")) for url in urls]
    url_words = {url.string for url in urls}
    text = " ".join(word for word in text.split() if "://" not in word and word not in url_words)
    for match in re.finditer(_NUMBER, text):
        repository = match["repository"] or ""
        numbers.append(Number(match["number"], repository, is_sure=bool(match["kind"] or repository)))
    text = re.sub(_NUMBER, " ", text)
    hashes += re.findall(_HASH, text)
    if not hashes and not numbers:
        return None
    return References(hashes, numbers, set(re.findall(r"\w+", re.sub(_HASH, " ", text))) - _ASKING)


def _repository(address: str) -> str:
    """GitLab puts `/-/` between a repository and its pages."""
    return address.rstrip("/").removesuffix("/-")
