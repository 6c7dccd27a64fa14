"""Reads the files from which an unknown command may take its provider."""

import io
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from dotenv.parser import parse_stream

from proxy.cli.launch.providers import ANTHROPIC_API, APIS, Sources, Variables
from rewriters.values import mapping, string

_RUNNER = re.compile(r"python[\d.]*|node|bun|deno|tsx|ruby|uv|poetry|pipenv|npm|pnpm|yarn|make|go|cargo")
_DOTENV = re.compile(r"\.env(?:[.-].+)?|.+\.env")
_TEMPLATE = re.compile(r"example|sample|template|\.(?:dist|tpl|bak|old|swp)$")
_POINTERS = ("DOTENV_CONFIG_PATH", "DOTENV_PATH", "UV_ENV_FILE")
_UNREADABLE = "?"


def read_sources(program: str, arguments: Sequence[str], environment: Variables, folder: Path) -> Sources:
    files = {str(file): _read_dotenv(file) for file in _dotenvs([program, *arguments], environment, folder)}
    name = Path(program).name
    inside = os.sep in program and Path(os.path.abspath(folder / program)).is_relative_to(folder)
    return Sources(
        environment,
        files | dict(_anthropic_profiles(environment)),
        own_code=inside or bool(_RUNNER.fullmatch(name)),
        python=name.startswith("python"),
    )


def _dotenvs(command: Sequence[str], environment: Variables, folder: Path) -> list[Path]:
    """Loaders take a file that is named, or look in the working folder, or upwards from the script's."""
    named = [environment[name] for name in _POINTERS if environment.get(name)]
    starts = [folder]
    for before, argument in zip(["", *command], command, strict=False):
        option, _, value = argument.rpartition("=")
        if (option or before).startswith("--env-file") or _DOTENV.fullmatch(Path(value).name):
            named.append(value)
        elif before and os.path.exists(folder / value):
            starts.append(folder / value)
        elif module := re.fullmatch(r"(\w+(?:\.\w+)*)(?::\w+)?", value):
            starts.append(folder / module[1].replace(".", "/"))
    starts += [folder / command[0]] * (os.sep in command[0])
    found = [folder / name for name in named]
    for start in dict.fromkeys(Path(os.path.abspath(start)) for start in starts):
        for above in (start, *start.parents):
            with suppress(OSError):
                found += sorted(
                    file
                    for file in above.glob(".env*")
                    if _DOTENV.fullmatch(file.name) and not _TEMPLATE.search(file.name)
                )
            if os.path.isfile(above / ".env"):
                break
    return list(dict.fromkeys(found))


def _read_dotenv(file: Path) -> Variables:
    urls = [name for api in APIS if api.usual for name in api.urls]
    try:
        # A password manager may serve the file as a pipe, which only the app may read.
        if file.is_fifo():
            return dict.fromkeys(urls, _UNREADABLE)
        text = file.read_text("utf-8-sig", "replace") if file.is_file() else ""
    except OSError:
        return {}
    values: dict[str, str] = {}
    for line in parse_stream(io.StringIO(text)):
        if line.error:  # other loaders take more forms, such as `NAME: value`
            values |= {name: _UNREADABLE for name in urls if name in line.original.string}
        elif line.key and line.value:
            values[line.key.upper()] = line.value  # pydantic-settings ignores case
    return values


def _anthropic_profiles(environment: Variables) -> Iterator[tuple[str, Variables]]:
    """Anthropic's SDKs fall back on a profile's base URL, unless they have a key."""
    if any(environment.get(name) for name in ANTHROPIC_API.keys):
        return
    usual = Path(environment.get("HOME") or Path.home(), ".config", "anthropic")
    for file in sorted(Path(environment.get("ANTHROPIC_CONFIG_DIR") or usual).glob("configs/*.json")):
        with suppress(OSError, ValueError):
            url = string(mapping(json.loads(file.read_bytes())).get("base_url"))
            yield str(file), {ANTHROPIC_API.urls[0]: url}
