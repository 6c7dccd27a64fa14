"""The kinds of file that clients keep their settings in, each read and edited as text."""

import io
import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from itertools import accumulate
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from dotenv.parser import parse_stream
from tomlkit.items import InlineTable

from proxy.cli.launch import jsonc
from proxy.cli.launch.jsonc import Keys


class Format(NamedTuple):
    name: str
    load: Callable[[str], dict[str, Any]]
    """It raises ValueError for a broken file."""
    put: Callable[[str, Keys, Any], str]
    drop: Callable[[str, Keys], str]


def format_of(file: Path) -> Format:
    if file.suffix == ".toml":
        return Format("TOML", tomllib.loads, _put_toml, _drop_toml)
    if file.name.endswith(".env"):
        return Format("dotenv", _load_dotenv, _put_dotenv, _drop_dotenv)
    return Format("JSON", jsonc.load, jsonc.put, jsonc.drop)


def _put_toml(text: str, keys: Keys, value: Any) -> str:
    """tomlkit may part a table from the comment above it, so what is new goes at the top or the end if it can."""
    document: Any = tomlkit.parse(text)
    parents: list[Any] = list(accumulate(keys[:-1], getitem, initial=document))
    if keys[-1] in parents[-1] or any(isinstance(parent, InlineTable) for parent in parents):
        parents[-1][keys[-1]] = value
    elif isinstance(value, dict):
        for key in reversed(keys):
            value = {key: value}
        return text + "\n" * bool(text) + tomlkit.dumps(value)
    elif len(keys) == 1:
        # Editors read a directive, such as `#:schema`, only at the very top.
        rest = re.sub(r"\A(#:.*\n)+", "", text)
        return text.removesuffix(rest) + tomlkit.dumps({str(keys[0]): value}) + rest
    else:
        parents[-1][keys[-1]] = value
    return tomlkit.dumps(document)


def _drop_toml(text: str, keys: Keys) -> str:
    """A table goes line by line: to tomlkit, the comment above the next table is the end of this one."""
    kept, inside = [], False
    for line in io.StringIO(text):
        if line.lstrip().startswith("["):
            with suppress(tomllib.TOMLDecodeError):
                inside = _has(tomllib.loads(line), keys)
        if not inside or line.lstrip().startswith("#"):
            kept.append(line)
    document: Any = tomlkit.parse("".join(kept))
    if _has(document, keys):
        del reduce(getitem, keys[:-1], document)[keys[-1]]
    return tomlkit.dumps(document)


def _has(table: Any, keys: Keys) -> bool:
    return not keys or (isinstance(table, dict) and keys[0] in table and _has(table[keys[0]], keys[1:]))


def _load_dotenv(text: str) -> dict[str, Any]:
    return {line.key: line.value for line in parse_stream(io.StringIO(text)) if line.key}


def _put_dotenv(text: str, keys: Keys, value: object) -> str:
    written = value if re.fullmatch(r"[\w./:%@?&=-]*", str(value)) else json.dumps(value, ensure_ascii=False)
    lines = list(parse_stream(io.StringIO(text)))
    pieces = [line.original.string for line in lines]
    if not (places := [index for index, line in enumerate(lines) if line.key == keys[0]]):
        return text + "\n" * bool(text and not text.endswith("\n")) + f"{keys[0]}={written}\n"
    old = re.compile(rf"""({re.escape(str(keys[0]))}'?)(?:([ \t]*=[ \t]*)(?:"[^"]*"|'[^']*'|[^\s#]\S*)?)?""")
    pieces[places[-1]] = old.sub(lambda found: f"{found[1]}{found[2] or '='}{written}", pieces[places[-1]], 1)
    return "".join(pieces)


def _drop_dotenv(text: str, keys: Keys) -> str:
    # A line comes with the blank ones before it.
    return "".join(
        re.sub(r"[ \t]*\S.*", "", line.original.string, flags=re.DOTALL)
        if line.key == keys[0]
        else line.original.string
        for line in parse_stream(io.StringIO(text))
    )
