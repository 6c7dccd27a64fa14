"""Puts standfast's values into a file's bytes, and takes them out again. Nothing here touches the disk."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tomlkit.exceptions import TOMLKitError

from proxy.cli.launch.clients.client import Edit
from proxy.cli.launch.configs.formats import format_of
from proxy.cli.launch.jsonc import Keys
from proxy.home import SetupError

_BOM = "\ufeff"


@dataclass(frozen=True, slots=True)
class Change:
    """An edit that was made, with what it takes to reverse it."""

    keys: tuple[str, ...]
    value: Any
    appended: bool
    found: int
    """How many of the keys were there already."""
    before: Any


class Config:
    def __init__(self, file: Path, data: bytes) -> None:
        self._file, self._format = file, format_of(file)
        try:
            text = data.decode()
        except UnicodeDecodeError as error:
            raise SetupError(
                f"{file} is not UTF-8 text, so it was left as it is. Save it as UTF-8."
            ) from error
        self._bom = _BOM * text.startswith(_BOM)
        self._newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
        self._text = text.removeprefix(_BOM).replace(self._newline, "\n")
        try:
            self.values = self._format.load(self._text)
        except (ValueError, RecursionError) as error:
            raise SetupError(
                f"{file} is not valid {self._format.name} ({error}), so it was left as it is. Mend it and try again."
            ) from error

    def __bytes__(self) -> bytes:
        return (self._bom + self._text.replace("\n", self._newline)).encode()

    def holds(self, edit: Edit | Change) -> bool:
        """Any table counts for a table, since clients add to that of an MCP server, such as their approvals."""
        found, value = self._reach(edit.keys)
        if found < len(edit.keys):
            return False
        if edit.appended:
            return isinstance(value, list) and edit.value in value
        return isinstance(value, dict) if isinstance(edit.value, dict) else bool(value == edit.value)

    def renew(self, edit: Edit) -> None:
        """Like `apply`, but a table that is there gets the edit's values, and keeps its others."""
        if isinstance(edit.value, dict) and self.holds(edit):
            for key, value in edit.value.items():
                self.renew(Edit(edit.file, (*edit.keys, key), value))
        else:
            self.apply(edit)

    def apply(self, edit: Edit) -> Change:
        keys, (found, there) = edit.keys, self._reach(edit.keys)
        whole = found == len(keys)
        if (edit.appended or not whole) and not isinstance(there, list if whole else dict):
            raise SetupError(
                f"In {self._file}, `{'.'.join(keys[:found])}` should be a {'list' if whole else 'table of keys'}. "
                "The file was left as it is. Mend it and try again."
            )
        change = Change(
            keys, edit.value, edit.appended, found, there if whole and not edit.appended else None
        )
        if self.holds(edit):
            return change
        if whole and edit.appended:
            self._put((*keys, len(there)), edit.value)
        else:
            value = [edit.value] if edit.appended else edit.value
            for key in reversed(keys[found + 1 :]):
                value = {key: value}
            self._put(keys[: found + 1], value)
        return change

    def revert(self, change: Change) -> bool:
        """False if the user has put a value of their own there since, which stays."""
        keys, (found, there) = change.keys, self._reach(change.keys)
        if not self.holds(change):
            return found < len(keys) or change.appended or there == change.before
        if change.appended:
            self._drop((*keys, there.index(change.value)))
        elif change.found == len(keys):
            self._put(keys, change.before)
        else:
            self._drop(keys)
        for length in range(len(keys), change.found, -1):
            if self._reach(keys[:length]) in ((length, {}), (length, [])):
                self._drop(keys[:length])
        return True

    def _reach(self, keys: Sequence[str | int]) -> tuple[int, Any]:
        """How many of the keys lead somewhere, and the value that they lead to."""
        value: Any = self.values
        for depth, key in enumerate(keys):
            if not isinstance(value, dict) or key not in value:
                return depth, value
            value = value[key]
        return len(keys), value

    def _put(self, keys: Keys, value: object) -> None:
        with self._checked(keys) as parent:
            self._text = self._format.put(self._text, keys, value)
            if isinstance(parent, list):
                parent.append(value)
            else:
                parent[keys[-1]] = value

    def _drop(self, keys: Keys) -> None:
        with self._checked(keys) as parent:
            self._text = self._format.drop(self._text, keys)
            del parent[keys[-1]]

    @contextmanager
    def _checked(self, keys: Keys) -> Iterator[Any]:
        """The block edits the text and the values alike. The text must then read as those values."""
        try:
            yield self._reach(keys[:-1])[1]
            meant, self.values = self.values, self._format.load(self._text)
            if _canonical(meant) != _canonical(self.values):
                raise ValueError("another value would change too")
        except (ValueError, TOMLKitError, RecursionError) as error:
            raise SetupError(
                f"standfast cannot edit `{'.'.join(map(str, keys))}` in {self._file} safely ({error}), "
                "so the file was left as it is. Edit it by hand."
            ) from error


def _canonical(value: Any) -> Any:
    """Empty tables do not count, since TOML leaves out one that only held others."""
    if not isinstance(value, dict):
        return json.dumps(value, sort_keys=True, default=str)
    return {key: kept for key, inner in value.items() if (kept := _canonical(inner))}
