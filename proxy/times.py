"""Reads a time as people type it. A ledger holds only the past, so "wednesday" is the last one.

Whatever could mean two moments is refused with both readings: an auditor must not get the answer to another
question than the one asked.
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ledger.errors import NotAllowed

Edge = Literal["start", "end"]

EXAMPLES = 'Write it like "2026-12-23 15:00", "wednesday 3pm", "2h ago" or 2026-12-23T15:00+01:00.'
_LONGEST = 100
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_UNITS = {
    name: seconds
    for names, seconds in (
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86400),
        ("w wk wks week weeks", 7 * 86400),
    )
    for name in names.split()
}
_SPAN = re.compile(r"(\d{1,9}(?:\.\d{1,3})?|an? ) ?([a-z]{1,7}) ?(?:and )?")
_OFFSET = re.compile(r"(?:utc|gmt)?([+-])(\d{1,2})(?::?([0-5]\d))?")
_CLOCK = re.compile(
    r"(?<![\w:./-])(?:(\d{1,2})(?:[:.](\d\d))?(?::(\d\d))? ?([ap])\.?m\b\.?|(\d{1,2}):(\d\d)(?::(\d\d))?)(?!\S)"
)
_NUMBERS = re.compile(r"(\d{1,4})([./-])(\d{1,2})(?:\2(\d{1,4}))?\.?")
_DAY_NUMBER = re.compile(r"(\d{1,2})(?:st|nd|rd|th|\.)?")


def zone_named(name: str) -> tzinfo | None:
    """A zone by its name or offset. No name is None: the zone of this machine."""
    name = name.strip()
    if not name:
        return None
    if name.lower() in ("utc", "gmt", "z"):
        return UTC
    with suppress(ValueError, OSError, ZoneInfoNotFoundError):
        if offset := _OFFSET.fullmatch(name.lower()):
            minutes = 60 * int(offset[2]) + int(offset[3] or 0)
            return timezone(timedelta(minutes=-minutes if offset[1] == "-" else minutes))
        if "/" in name:
            with suppress(ZoneInfoNotFoundError):
                return ZoneInfo(name)
            return ZoneInfo(name.title())
    raise NotAllowed(
        f'"{name[:_LONGEST]}" is no time zone, or stands for several. '
        "Name it like Europe/Berlin, UTC or +01:00."
    )


def spelled(moment: datetime) -> str:
    """A moment in full, with its weekday and its zone."""
    digits = f"{moment:%z}"
    offset = f"UTC{digits[:3]}:{digits[3:5]}"
    name = moment.tzname() or ""
    zone = "UTC" if name == "UTC" else f"{name} ({offset})" if name.isalpha() else offset
    return f"{_WEEKDAYS[moment.weekday()].title()} {moment:%Y-%m-%d %H:%M:%S} {zone}"


def spelled_locally(timestamp: str) -> str:
    return spelled(datetime.fromisoformat(timestamp).astimezone())


def read_bound(typed: str, edge: Edge, zone: tzinfo | None = None) -> str:
    """A filter's time in ISO form, which a server in another zone reads alike. None typed is none given."""
    return typed and read_time(typed, zone, edge=edge).isoformat()


def read_time(
    typed: str, zone: tzinfo | None = None, *, edge: Edge | None = None, now: datetime | None = None
) -> datetime:
    """The moment that is meant, in the zone that it was meant in. A whole day needs an `edge`."""
    now = (now or datetime.now(UTC)).astimezone(zone)
    typed = " ".join(typed.replace(",", " ").split())
    try:
        if len(typed) > _LONGEST:
            raise ValueError
        moment = _read(typed, zone, edge, now)
        moment.astimezone(UTC)  # refuses the ends of the calendar
    except (ValueError, OverflowError, OSError):
        raise NotAllowed(f'"{typed[:_LONGEST]}" is not a time that standfast can read. {EXAMPLES}') from None
    return moment


def _read(typed: str, zone: tzinfo | None, edge: Edge | None, now: datetime) -> datetime:
    if (ago := _ago(typed.lower())) is not None:
        return (now.astimezone(UTC) - ago).astimezone(zone)
    typed, zone = _without_zone(typed, zone, now)
    now = now.astimezone(zone)
    if re.match(r"\d{4}-\d\d-\d\d[Tt ]\d\d:|\d{8}[Tt]", typed):
        with suppress(ValueError):
            exact = datetime.fromisoformat(typed.upper())
            return exact if exact.tzinfo else _placed(exact, zone)

    words, clock = _without_clock(typed.lower())
    today = now.date()
    day, period = _day(words, today)
    if clock is None:
        if not words:
            raise ValueError
        if edge is None:
            raise NotAllowed(f'"{typed}" is a whole day. Add the time of day, like "{typed} 3pm".')
        return datetime.combine(day, time.min if edge == "start" else time.max, zone).astimezone(zone)
    if period and datetime.combine(day, clock) > now.replace(tzinfo=None):
        day -= timedelta(days=period)
    return _placed(datetime.combine(day, clock), zone)


def _ago(text: str) -> timedelta | None:
    if text in ("now", "just now"):
        return timedelta()
    text, seconds, position = text.removesuffix("ago").strip(), 0.0, 0
    while (span := _SPAN.match(text, position)) and span[2] in _UNITS:
        seconds += (1 if span[1].startswith("a") else float(span[1])) * _UNITS[span[2]]
        position = span.end()
    return timedelta(seconds=seconds) if text and position == len(text) else None


def _without_zone(typed: str, zone: tzinfo | None, now: datetime) -> tuple[str, tzinfo | None]:
    rest, _, last = typed.rpartition(" ")
    word = last.strip("()").lower()
    if not rest:
        return typed, zone
    if word == (now.tzname() or "").lower():
        return rest, timezone(now.utcoffset() or timedelta(), now.tzname() or "")
    named = word in ("utc", "z") or _OFFSET.fullmatch(word) or re.fullmatch(r"[a-z_]+/[a-z_/+\d-]+", word)
    abbreviated = re.fullmatch(r"[a-z]{1,3}t", word) and word not in ("sat", "oct", "sept", "last", "at")
    return (rest, zone_named(last.strip("()"))) if named or abbreviated else (typed, zone)


def _without_clock(text: str) -> tuple[list[str], time | None]:
    text, clock = text.replace("noon", "12:00").replace("midnight", "00:00"), None
    if found := _CLOCK.search(text):
        text, half = f"{text[: found.start()]} {text[found.end() :]}", found[4]
        hour, minute, second = (
            int(part or 0) for part in found.groups()[slice(0, 3) if half else slice(4, 7)]
        )
        if half and not 1 <= hour <= 12:
            raise ValueError
        if not half and len(found[5]) == 1 and hour:
            raise _either(found[0], f"{found[0]}am", f"{found[0]}pm")
        clock = time(hour % 12 + 12 * (half == "p") if half else hour, minute, second)
    words = [word for word in text.split() if word not in ("at", "on", "of", "the")]
    bare_hour = words and words[-1].isdecimal() and 1 <= int(words[-1]) <= 12 and clock is None
    if bare_hour and all(_index(word, _MONTHS) is None for word in words):
        raise _either(words[-1], f"{words[-1]}am", f"{words[-1]}pm")
    return words, clock


def _day(words: list[str], today: date) -> tuple[date, int]:
    """The day, and how many days earlier it lies if its time has not come yet."""
    match words:
        case []:
            return today, 1
        case ["today"]:
            return today, 0
        case ["yesterday"]:
            return today - timedelta(days=1), 0
        case ["last", name] if (weekday := _index(name, _WEEKDAYS)) is not None:
            return today - timedelta(days=(today.weekday() - weekday) % 7 or 7), 0
        case [name] | ["this", name] if (weekday := _index(name, _WEEKDAYS)) is not None:
            return today - timedelta(days=(today.weekday() - weekday) % 7), 7
        case [name, *rest] if (weekday := _index(name, _WEEKDAYS)) is not None:
            day = _date(rest, today)
            if day.weekday() != weekday:
                actual, named = _WEEKDAYS[day.weekday()].title(), _WEEKDAYS[weekday].title()
                raise NotAllowed(f"{day} is a {actual}, not a {named}. Leave out the one that is wrong.")
            return day, 0
    if (ago := _ago(" ".join(words))) is not None and not ago.seconds:
        return today - ago, 0
    return _date(words, today), 0


def _date(words: list[str], today: date) -> date:
    if len(words) == 1 and (found := _NUMBERS.fullmatch(words[0])):
        first, second, last = int(found[1]), int(found[3]), int(found[4] or 0)
        if len(found[1]) == 4:
            return date(first, second, last)
        year = last + 2000 if 0 < last < 100 else last
        if found[2] != "." and first != second and max(first, second) <= 12:
            raise _either(
                words[0], *map(str, (_dated(year, first, second, today), _dated(year, second, first, today)))
            )
        return _dated(year, *((second, first) if found[2] == "." or first > 12 else (first, second)), today)
    year = int(words[2]) if len(words) == 3 and len(words[2]) == 4 else 0
    if len(words) == 2 or year:
        for name, number in (words[:2], words[1::-1]):
            if (month := _index(name, _MONTHS)) is not None and (day := _DAY_NUMBER.fullmatch(number)):
                return _dated(year, month + 1, int(day[1]), today)
    raise ValueError


def _dated(year: int, month: int, day: int, today: date) -> date:
    return date(year or today.year - ((month, day) > (today.month, today.day)), month, day)


def _index(word: str, names: tuple[str, ...]) -> int | None:
    word = word.removesuffix(".")
    return next((index for index, name in enumerate(names) if len(word) >= 3 and name.startswith(word)), None)


def _placed(wall: datetime, zone: tzinfo | None) -> datetime:
    """The moment at which the zone's clocks showed this, if there is exactly one."""
    early, late = (
        datetime.fromtimestamp(wall.replace(tzinfo=zone, fold=fold).timestamp(), UTC).astimezone(zone)
        for fold in (0, 1)
    )
    if early.timestamp() > late.timestamp():
        raise NotAllowed(f"The clocks skipped {wall:%Y-%m-%d %H:%M}. Name a time before or after the change.")
    if early.timestamp() < late.timestamp():
        raise _either(
            f"{wall:%Y-%m-%d %H:%M}", *(each.isoformat(timespec="minutes") for each in (early, late))
        )
    return early


def _either(typed: str, *readings: str) -> NotAllowed:
    return NotAllowed(f'"{typed}" is ambiguous: write {" or ".join(readings)}.')
