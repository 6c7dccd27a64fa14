"""JSON that may have comments and trailing commas. An edit is a splice, so all other text stays as it is."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from proxy.home import SetupError, read_text

Keys = tuple[str | int, ...]

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_STRING_OR_COMMENT = re.compile(rf'({_STRING}|".*)|//[^\r\n]*|/\*.*?\*/|(/\*.*)', re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(rf'({_STRING}|".*|[\[{{,]\s*,)|,(?=\s*[\]}}])', re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def read_jsonc(file: Path) -> dict[str, Any]:
    """A JSON file that may have comments. One that is not there reads as empty."""
    try:
        return load(read_text(file)) if file.is_file() else {}
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{file} is not valid JSON: {error}.") from error


def load(text: str) -> dict[str, Any]:
    plain = _plain(text)
    found = json.loads(plain) if plain.strip() else {}
    if not isinstance(found, dict):
        raise ValueError("it should hold one object, in { }")
    return found


def put(text: str, keys: Keys, value: object) -> str:
    """Sets a member of an object or a list that is there. An index past the end adds an item."""
    if not _plain(text).strip():
        text += "\n" * bool(text.strip() and not text.endswith("\n")) + "{}\n"
    opening, members, closing = _container(text, keys[:-1])
    outer = _indent(text, opening)
    top = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    step = top[1] if top else "  "
    one_line = bool(members) and "\n" not in text[opening : members[-1].start]
    indent = _indent(text, members[-1].start) if members and not one_line else outer + step
    written = json.dumps(value, ensure_ascii=False, indent=None if one_line else step)
    written = written.replace("\n", f"\n{indent}")
    if old := _last(members, keys[-1]):
        return text[: old.value_start] + written + text[old.end :]
    if isinstance(keys[-1], str):
        written = f"{json.dumps(keys[-1], ensure_ascii=False)}: {written}"
    if one_line:
        return f"{text[: members[-1].end]}, {written}{text[members[-1].end :]}"
    # It goes after the comments that follow the last member, and has a trailing comma if that had one.
    end = members[-1].end if members else opening + 1
    trailing = "," in _without_comments(text)[end:closing]
    comments = text[end:closing].rstrip()
    space = text[end + len(comments) : closing]
    comma = "," * (bool(members) and not trailing)
    added = f"\n{indent}{written}{',' * trailing}" + (space if "\n" in space else f"\n{outer}")
    return text[:end] + comma + comments + added + text[closing:]


def drop(text: str, keys: Keys) -> str:
    """Takes out a member and its comma. The comments beside it stay."""
    opening, members, closing = _container(text, keys[:-1])
    gone, bare = _last(members, keys[-1]), _without_comments(text)
    assert gone
    start, end = gone.start, gone.end
    if (comma := bare.find(",", end, closing)) < 0:
        comma = bare.rfind(",", opening, start)
    if comma >= 0:
        text = text[:comma] + text[comma + 1 :]
        start, end = start - (comma < start), end - (comma < start)
    before, after = text[:start].rstrip(" \t"), text[end:]
    if before.endswith("\n") and (blank := re.match(r"[ \t]*\r?\n", after)):
        return before + after[blank.end() :]
    return before + after


def _without_comments(text: str) -> str:
    """Spaces stand in their place, so that offsets and line numbers still hold."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or found[2] or re.sub(".", " ", found[0]), text)


def _plain(text: str) -> str:
    return _STRING_OR_LAST_COMMA.sub(lambda found: found[1] or " ", _without_comments(text))


def _container(text: str, keys: Keys) -> tuple[int, list[_Member], int]:
    """Where the object or list opens, its members, and where it closes."""
    plain = _plain(text)
    opening = plain.index("{")
    for key in keys:
        member = _last(list(_members(plain, opening)), key)
        assert member
        opening = member.value_start
    members = list(_members(plain, opening))
    return opening, members, _skip(plain, members[-1].end if members else opening + 1)


def _members(plain: str, opening: int) -> Iterator[_Member]:
    at, index = _skip(plain, opening + 1), 0
    while plain[at] not in "]}":
        key, after = _DECODER.raw_decode(plain, at) if plain[opening] == "{" else (index, at)
        value_start = _skip(plain, after)
        _, end = _DECODER.raw_decode(plain, value_start)
        yield _Member(key, at, value_start, end)
        at, index = _skip(plain, end), index + 1


def _last(members: list[_Member], key: str | int) -> _Member | None:
    """Of a key that is given twice, the second counts."""
    return next((member for member in reversed(members) if member.key == key), None)


def _skip(plain: str, at: int) -> int:
    return found.end() if (found := _GAP.match(plain, at)) else at


def _indent(text: str, at: int) -> str:
    return found[0] if (found := _INDENT.match(text, text.rfind("\n", 0, at) + 1)) else ""
