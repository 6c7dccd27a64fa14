"""Reads decoded JSON that may hold anything: a value of the wrong type reads as an empty one."""

from contextlib import suppress
from typing import Any

from msgspec import json

from rewriters.scan import Unreadable, decode

_TEXT_PARTS = ("text", "input_text", "output_text")


def parsed(text: str) -> Any:
    """JSON inside a string, or None."""
    with suppress(Unreadable):
        return decode(text)
    return None


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def number(value: object) -> int:
    return value if isinstance(value, int) and 0 <= value < 2**53 else 0


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[dict[str, Any]]:
    return [inner for inner in value if isinstance(inner, dict)] if isinstance(value, list) else []


def is_text_part(part: dict[str, Any]) -> bool:
    return part.get("type", "text") in _TEXT_PARTS and isinstance(part.get("text"), str)


def parts_of(content: object) -> list[str]:
    """The text of each part of a message's content; an image or a file has none."""
    if isinstance(content, str):
        return [content]
    return [part["text"] if is_text_part(part) else "" for part in objects(content)]


def text_of(content: object, separator: str = "\n") -> str:
    return separator.join(filter(None, parts_of(content)))


def as_text(value: object) -> str:
    """A tool's arguments or output, which may be text, parts or any JSON."""
    if isinstance(value, str) or value is None:
        return value or ""
    return text_of(value) or json.encode(value).decode()
