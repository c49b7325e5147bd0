"""Times as people write them, in their own time zone: in a filter, and inside a sentence."""

import re
from datetime import datetime, timedelta

from msgspec import Struct

ACCEPTED_FORMS = "30m, 12h, 7d, 2w, today, yesterday, last week, 2026-03, 2026-03-25 or 2026-03-25T14:30"
ACCEPTED_PERIODS = "today, yesterday, monday, last week, 7d, 2026-03, 2026-03-25 or 2026-03-23..2026-03-27"

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_COUNTS = {word: n for n, word in enumerate(_NUMBER_WORDS, 1)} | {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 4}
_UNIT_DAYS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 30.4, "year": 365}
_PARTS_OF_DAY = {"morning": (4, 12), "afternoon": (12, 18), "evening": (17, 24), "night": (18, 29)}

_MONTH = rf"(?:{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTHS)}|sept)"
_COUNT = rf"(?:\d{{1,3}}|(?:a )?(?:couple(?: of)?|few)|{'|'.join(_COUNTS)})"
_UNIT = f"(?:{'|'.join(_UNIT_DAYS)})"
_PART = f"(?:{'|'.join(_PARTS_OF_DAY)})"
_WEEKDAY = "|".join(_WEEKDAYS)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_MAY_AS_VERB = r"(?-i:may)\ (?!(?:i|we|the|when|where|that|about|and|or|for|in|on|to|with|last|this)\b)[a-z]"
# Bounded, or each word of a long run of them would be read to the run's end.
_LEAD_WORDS = r"(?:(?:from|during|back|earlier|sometime|about|around|over|within|in|on|the)\ ){0,6}"
# A month is a time only beside a word or number that says so, since "may" and "march" are verbs too. So is a weekday,
# unless it ends the sentence.
_PHRASE = rf"""(?<![\w./-]){_LEAD_WORDS}(?:
    (?P<day>today|tonight|day\ before\ yesterday|yesterday)(?:\ (?P<day_part>{_PART}))?
  | (?P<before_last>week|month|weekend)\ before\ last
  | (?:last\ week,?\ (?:on\ )?(?P<last_week_day>{_WEEKDAY})|(?P<day_last_week>{_WEEKDAY})\ (?:of\ )?last\ week)
  | (?P<which>this|last|past|previous)\ (?P<span>weekend|week|month|year|{_PART})(?!\ of\b)
  | (?:over|during|at|on)\ the\ (?P<weekend>weekend)
  | (?:last|past)\ (?P<recent_count>{_COUNT.replace(" ", "[ ]")})\ (?P<recent_unit>{_UNIT})s?(?!\ of\b)
  | (?P<count>{_COUNT.replace(" ", "[ ]")})\ (?P<unit>{_UNIT})s?\ (?:ago|back)
  | (?:(?P<weekday_lead>last|on|this|from)\ |(?<=\w\ )(?<!every\ )(?<!next\ )(?=\w+(?:\ {_PART})?\W*$))
      (?P<weekday>{_WEEKDAY})(?:\ (?P<weekday_part>{_PART}))?
  | (?P<date>(?!may\ \d(?!\d?(?:st|nd|rd|th))){_MONTH}\ {_DAY}|(?<=on\ )may\ {_DAY}
      |{_DAY}\ (?:of\ )?(?!may\ [a-z]){_MONTH})(?:,?\ (?P<date_year>20\d\d))?
  | (?P<month_lead>in|during|last|from|early|late|mid)[ -](?!{_MAY_AS_VERB})
      (?P<month>{_MONTH})(?:,?\ (?:of\ )?(?:(?P<month_year>20\d\d)|(?P<which_year>last|this)\ year))?
  | (?P<dated_month>{_MONTH})\ (?P<dated_year>20\d\d)
  | (?<=on\ )(?P<iso>20\d\d-\d\d-\d\d)
)(?:['’]s)?(?![\w/(-]|\.\w)"""
# Compiling the pattern takes longer than a search, so it is only done for a query with one of these words.
_CUES = frozenset(
    (
        *("today", "tonight", "yesterday", "ago", "back", "weekend", "sept", *_PARTS_OF_DAY, *_WEEKDAYS, *_MONTHS),
        *(month[:3] for month in _MONTHS),
        *(unit + ending for unit in _UNIT_DAYS for ending in ("", "s")),
    )
)


class Period(Struct, frozen=True):
    start: float
    end: float
    phrase: str = ""
    name: str = ""
    """A weekday, a month or a date, which a session may also speak of: "my wedding is on June 14"."""
    is_doubtful: bool = False
    """It may be part of the topic, so its words are searched for too: "cyber monday", "today widget"."""

    @property
    def dates(self) -> str:
        first, last = (datetime.fromtimestamp(moment).date() for moment in (self.start, self.end - 1))
        return f"{first}" if first == last else f"{first} to {last}"


def find_period(text: str, now: datetime) -> tuple[Period | None, str]:
    """The first time named in a sentence, and the sentence without it. `now` is naive local time."""
    lowered = text.lower()
    if _CUES.isdisjoint(re.findall("[a-z]+", lowered)) and "on 20" not in lowered:
        return _bare_date(text)
    for match in re.finditer(_PHRASE, text, re.VERBOSE | re.IGNORECASE | re.ASCII):
        if text.count('"', 0, match.start()) % 2:
            continue
        try:
            found = {name: part.lower() for name, part in match.groupdict().items() if part}
            start, end = (moment.timestamp() for moment in _span(found, now))
        except (ValueError, OverflowError, OSError):  # such as 31 February
            continue
        is_doubtful = "weekday" in found and "weekday_lead" not in found
        return Period(start, end, match[0], _name(found), is_doubtful), _without(match)
    return _bare_date(text)


def _without(match: re.Match[str]) -> str:
    return f"{match.string[: match.start()]} {match.string[match.end() :]}"


def _name(found: dict[str, str]) -> str:
    is_relative = "last" in (found.get("weekday_lead"), found.get("month_lead"))
    name = found.get("weekday") or found.get("date") or found.get("month", "")
    return "" if is_relative or name == "may" else name


def _bare_date(text: str) -> tuple[Period | None, str]:
    """It may as well be from a log line or a file."""
    match = re.search(r"(?<!\S)20\d\d-\d\d-\d\d(?!\S)", text) if "-" in text and '"' not in text else None
    if match and (day := parse_bound(match[0], datetime.now())):
        return Period(day.start, day.end, match[0], match[0], is_doubtful=True), _without(match)
    return None, text


def parse_bound(text: str, now: datetime) -> Period | None:
    """A `--since` or `--until` value: the first takes the period's start and the second its end. None if malformed."""
    value = text.strip().lower()
    try:
        if match := re.fullmatch(rf"(\d{{1,6}}(?:\.\d+)?) ?(m|min|h|d|w|mo|y|{_UNIT}s?)( ago)?", value):
            days = next(days for unit, days in _UNIT_DAYS.items() if unit.startswith(match[2].rstrip("s")))
            start = end = now - timedelta(days=float(match[1]) * days)
        elif match := re.fullmatch(r"(\d{4})-(\d\d)", value):
            start, end = _month(int(match[1]), int(match[2]))
        elif re.match(r"\d{4}-\d\d-\d\d", value):
            start = datetime.fromisoformat(value.upper())
            end = start + timedelta(days=1) if len(value) == len("YYYY-MM-DD") else start
        else:
            return _whole_phrase(value, now)
        return Period(start.timestamp(), end.timestamp(), text)
    except (ValueError, OverflowError, OSError):
        return None


def parse_period(text: str, now: datetime) -> Period | None:
    """A `--during` value. A length of time, such as `7d`, runs up to now. None if malformed, or if only a moment."""
    value = " ".join(text.lower().split())
    if ".." in value:
        return _range(value, now)
    if week := re.fullmatch(r"(?:the )?week of (.+)", value):
        day = parse_bound(week[1], now)
        return parse_bound("this week", datetime.fromtimestamp(day.start)) if day else None
    if value.startswith("since "):
        first = parse_bound(value.removeprefix("since "), now)
        return Period(first.start, now.timestamp(), text) if first else None
    period = parse_bound(value, now)
    if period is None or period.start < period.end:
        return period
    if value.endswith("ago"):
        return _whole_phrase(value, now)
    return None if "-" in value else Period(period.start, now.timestamp(), text)


def _range(text: str, now: datetime) -> Period | None:
    """Both ends count. Without a last day it runs up to now."""
    first, _, last = text.partition("..")
    end = parse_bound(last or "today", now)
    if not end:
        return None
    # On a Wednesday, "monday..friday" begins before the last Friday.
    are_weekdays = first.strip() in _WEEKDAYS and last.strip() in _WEEKDAYS
    start = parse_bound(first, datetime.fromtimestamp(end.start) if are_weekdays else now)
    return Period(start.start, end.end, text) if start and start.start < end.end else None


def _whole_phrase(value: str, now: datetime) -> Period | None:
    found = (find_period(lead + value.replace("-", " "), now) for lead in ("", "on ", "in "))
    return next((period for period, rest in found if period and not rest.strip()), None)


def _span(found: dict[str, str], now: datetime) -> tuple[datetime, datetime]:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if day := found.get("day"):
        days_back = {"today": 0, "tonight": 0, "yesterday": 1}.get(day, 2)
        return _day(today - timedelta(days_back), "night" if day == "tonight" else found.get("day_part"))
    if span := found.get("before_last"):
        earlier = _calendar_span("last", span, today, now)[0]
        return _calendar_span("last", span, earlier, earlier)
    if weekday := found.get("last_week_day") or found.get("day_last_week"):
        return _day(today + timedelta(_WEEKDAYS.index(weekday) - today.weekday() - 7))
    if "span" in found:
        return _calendar_span(found["which"], found["span"], today, now)
    if "weekend" in found:
        return _calendar_span("this", "weekend", today, now)
    if "recent_unit" in found:
        return now - timedelta(_count(found["recent_count"]) * _UNIT_DAYS[found["recent_unit"]]), now
    if "unit" in found:
        return _ago(found["count"], found["unit"], today, now)
    if "weekday" in found:
        days_back = (today.weekday() - _WEEKDAYS.index(found["weekday"])) % 7
        if not days_back and found.get("weekday_lead") == "last":
            days_back = 7
        return _day(today - timedelta(days_back), found.get("weekday_part"))
    if "iso" in found:
        return _day(datetime.fromisoformat(found["iso"]))
    return _named_month(found, today)


def _calendar_span(which: str, span: str, today: datetime, now: datetime) -> tuple[datetime, datetime]:
    back = 0 if which == "this" else 1
    if span in _PARTS_OF_DAY:
        return _day(today - timedelta(back), span)
    if span == "weekend":
        saturday = today - timedelta((today.weekday() - 5) % 7)
        if back and today.weekday() >= 5:
            saturday -= timedelta(7)
        return saturday, saturday + timedelta(2)
    if which == "past":
        return now - timedelta(_UNIT_DAYS[span]), now
    if span == "week":
        monday = today - timedelta(today.weekday() + 7 * back)
        return monday, monday + timedelta(7)
    if span == "month":
        year, month = divmod(today.year * 12 + today.month - 1 - back, 12)
        return _month(year, month + 1)
    return datetime(today.year - back, 1, 1), datetime(today.year - back + 1, 1, 1)


def _ago(count: str, unit: str, today: datetime, now: datetime) -> tuple[datetime, datetime]:
    """Half a unit either way; more for "a few"."""
    is_vague = any(word in count for word in ("few", "couple", "several"))
    if unit == "day" and not is_vague:
        return _day(today - timedelta(_count(count)))
    length = timedelta(_UNIT_DAYS[unit])
    middle, margin = now - length * _count(count), length * (1.5 if is_vague else 0.5)
    return middle - margin, middle + margin


def _named_month(found: dict[str, str], today: datetime) -> tuple[datetime, datetime]:
    """Without a year, the latest such month or date that has begun."""
    name = found.get("date") or found.get("month") or found["dated_month"]
    month = next(number for number, full in enumerate(_MONTHS, 1) if re.search(rf"\b{full[:3]}", name))
    day = int(re.sub(r"\D", "", name) or 1)
    lead = found.get("month_lead")
    not_yet = (month, day) > (today.month, today.day) or (lead == "last" and month == today.month)
    is_last_year = found["which_year"] == "last" if "which_year" in found else not_yet
    implied_year = today.year - 1 if is_last_year else today.year
    year = int(found.get("date_year") or found.get("month_year") or found.get("dated_year") or implied_year)
    if "date" in found:
        return _day(datetime(year, month, day))
    start, end = _month(year, month)
    third = {"early": 0, "mid": 1, "late": 2}.get(lead or "")
    return (start, end) if third is None else (start + timedelta(10 * third), start + timedelta(10 * third + 11))


def _day(midnight: datetime, part: str | None = None) -> tuple[datetime, datetime]:
    first, last = _PARTS_OF_DAY[part] if part else (0, 24)
    return midnight + timedelta(hours=first), midnight + timedelta(hours=last)


def _month(year: int, month: int) -> tuple[datetime, datetime]:
    return datetime(year, month, 1), datetime(year + month // 12, month % 12 + 1, 1)


def _count(text: str) -> int:
    word = text.removesuffix(" of").split()[-1]
    return int(word) if word.isdigit() else _COUNTS[word]
