"""Reads decoded JSON that may hold anything: a value of the wrong type reads as an empty one."""

import re
from contextlib import suppress
from typing import Any

from msgspec import json

from rewriters.scan import Unreadable, decode

_TEXT_PARTS = ("text", "input_text", "output_text")
_SAMPLE = 1024
_BINARY = re.compile(r"data:[^,]{0,200};base64,|[\w+/=\r\n-]+\Z", re.ASCII)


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
    is_text = part.get("type", "text") in _TEXT_PARTS and isinstance(part.get("text"), str)
    return is_text and not part.get("thought")


def parts_of(content: object) -> list[str]:
    """The text of each part of a message's content; an image or a file has none."""
    if isinstance(content, str):
        return [content]
    return [part["text"] if is_text_part(part) else "" for part in objects(content)]


def text_of(content: object, separator: str = "\n") -> str:
    return separator.join(filter(None, parts_of(content)))


def as_text(value: object) -> str:
    """A tool's arguments, which may be text, parts or any JSON."""
    if isinstance(value, str) or value is None:
        return value or ""
    return text_of(value) or json.encode(value).decode()


def output_text(value: object) -> str:
    """What a tool gave back, without images, files and other binary parts: a model reads none of them as text."""
    if isinstance(value, str) or value is None:
        return value or ""
    return text_of(value) or json.encode(_without_binary(value)).decode()


def _without_binary(value: object) -> object:
    if isinstance(value, dict):
        # The text of a plain document stands under the same key as the bytes of any other.
        is_text = value.get("type") in _TEXT_PARTS
        return value if is_text else {key: _without_binary(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_without_binary(inner) for inner in value]
    if isinstance(value, str) and len(value) > _SAMPLE and _BINARY.match(value[:_SAMPLE]):
        return f"[{len(value)} characters of binary data]"
    return value
