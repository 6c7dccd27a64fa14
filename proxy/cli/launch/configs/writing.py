"""Writes a client's files, each with a backup beside it, and keeps a record in the home from which to undo that."""

import hashlib
import itertools
import os
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from proxy.cli.launch.clients.client import Edit
from proxy.cli.launch.configs.editing import Change, Config
from proxy.home import SetupError, make_home, write_private

_LARGEST = 32 << 20
"""Claude Code keeps its state in the file that lists its MCP servers."""
_RECORDS = "setups"


@dataclass(frozen=True, slots=True)
class _Record:
    """What was done to one file."""

    changes: list[Change] | None
    """It is None for a file that is wholly standfast's."""
    written: str
    """The hash of the file as standfast left it."""
    backup: str
    """Empty if there was no file."""
    folder: str
    """The nearest folder that was there already."""


def clients_written(home: Path) -> list[str]:
    return sorted(file.stem for file in (home / _RECORDS).glob("*.json"))


def write(home: Path, client: str, edits: Sequence[Edit], *, private: bool) -> list[str]:
    """Says what it did. No file is written unless all can be. `private` is for edits that hold a token."""
    records, said, planned = _records(home, client), [], []
    edits = [replace(edit, file=edit.file.absolute()) for edit in edits]
    for file in dict.fromkeys(edit.file for edit in edits):
        now, earlier = _read(file), records.get(str(file))
        original, data, changes = _planned(file, now, earlier, [e for e in edits if e.file == file])
        if data == now:
            said.append(f"{file} is set up already.")
            continue
        backup = "" if original is None else (earlier and earlier.backup) or _backup_name(file)
        folder = earlier.folder if earlier else str(next(filter(Path.exists, file.parents)))
        records[str(file)] = _Record(changes, _hash(data), backup, folder)
        planned.append((file, now, data, backup, original))
        keys = ", ".join(".".join(change.keys) for change in changes or ())
        said.append(f"Set {keys} in {file}" if keys else f"Wrote {file}")
        said += [f"  The backup is {backup}"] if backup else []
    for file, *_ in planned:
        _check_writable(file)
    # The record comes first, so that `--undo` can clear up after a write that was cut short.
    _save(home, client, records)
    for file, now, data, backup, original in planned:
        if original is not None:
            _replace(Path(backup), original, private=True)
        if _read(file) != now:
            raise SetupError(f"{file} changed just now. Close the client, and try again.")
        _replace(file, data, private=private)
    return said


def undo(home: Path, client: str) -> list[str]:
    records, said = _records(home, client), []
    for name, record in list(records.items()):
        file = Path(name)
        if (now := _read(file)) is not None:
            data, kept = _undone(file, now, record)
            if data is None:
                with _explained(file):
                    file.resolve().unlink()
                said.append(f"Removed {file}, which standfast had made.")
            elif data != now:
                _check_writable(file)
                _replace(file, data, private=False)
                exact = _hash(now) == record.written
                later = f"Took standfast's settings out of {file}, and kept the changes made since."
                said.append(f"Put {file} back as it was." if exact else later)
            said += [
                f"Left {key} in {file}, since it was changed later. Check where it leads." for key in kept
            ]
        with suppress(OSError):
            # The backup of a file that has gone may be the only copy.
            if record.backup and now is not None:
                Path(record.backup).unlink()
            for made in itertools.takewhile(Path(record.folder).__ne__, file.parents):
                made.rmdir()
        del records[name]
        _save(home, client, records)
    return said


def _planned(
    file: Path, now: bytes | None, earlier: _Record | None, edits: list[Edit]
) -> tuple[bytes | None, bytes, list[Change] | None]:
    """The file without standfast's settings, the file with them, and the changes from one to the other."""
    original = _undone(file, now, earlier)[0] if earlier and now is not None else now
    if not edits[0].keys:
        return original, str(edits[0].value).encode(), None
    config = Config(file, original or b"")
    present = config if original == now else Config(file, now or b"")
    # An MCP server of this name that the user wrote stays theirs.
    edits = [edit for edit in edits if not (isinstance(edit.value, dict) and config.holds(edit))]
    # What an earlier write set stays, such as the URL of a provider that is not in use today.
    before = [change for change in (earlier and earlier.changes) or () if present.holds(change)]
    kept = [Edit(file, change.keys, change.value, change.appended) for change in before]
    wanted = {edit.keys: edit for edit in (*kept, *edits)}
    changes = [config.apply(edit) for edit in wanted.values() if not config.holds(edit)]
    for change in before:
        if change.appended and change.value != wanted[change.keys].value:
            present.revert(change)
    for edit in edits:
        present.renew(edit)
    return original, bytes(present), changes


def _undone(file: Path, now: bytes, record: _Record) -> tuple[bytes | None, list[str]]:
    """The file without standfast's settings, or None for no file, and the keys that the user has changed."""
    if _hash(now) == record.written or record.changes is None:
        if not record.backup:
            return None, []
        if (backup := _read(Path(record.backup))) is not None:
            return backup, []
    if record.changes is None:
        return None, []
    config = Config(file, now)
    kept = [".".join(change.keys) for change in reversed(record.changes) if not config.revert(change)]
    return bytes(config), kept


def _records(home: Path, client: str) -> dict[str, _Record]:
    file = home / _RECORDS / f"{client}.json"
    try:
        return msgspec.json.decode(_read(file) or b"{}", type=dict[str, _Record])
    except msgspec.DecodeError as error:
        raise SetupError(
            f"{file} is damaged. Delete it, and put back the *.standfast-backup files beside the client's own."
        ) from error


def _save(home: Path, client: str, records: dict[str, _Record]) -> None:
    file = make_home(make_home(home) / _RECORDS) / f"{client}.json"
    if records:
        write_private(file, msgspec.json.encode(records).decode())
    else:
        file.unlink(missing_ok=True)


def _backup_name(file: Path) -> str:
    names = (f"{file}.standfast-backup{f'-{n}' * (n > 1)}" for n in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _read(file: Path) -> bytes | None:
    if not os.path.exists(file):
        return None
    with _explained(file):
        if not file.is_file() or file.stat().st_size > _LARGEST:
            raise SetupError(
                f"{file} is not a plain file of at most {_LARGEST >> 20} MiB, so it was left as it is."
            )
        return file.read_bytes()


def _check_writable(file: Path) -> None:
    """Renaming a new file into place would get round a read-only one, as from Nix or a tool for dotfiles."""
    real = Path(os.path.realpath(file))
    folder = next(filter(Path.exists, real.parents))
    if not os.access(folder, os.W_OK) or (real.exists() and not real.stat().st_mode & stat.S_IWUSR):
        raise SetupError(
            f"{file} is read-only, so it was left as it is. Make it writable, or edit it by hand."
        )


def _replace(file: Path, data: bytes, *, private: bool) -> None:
    """Whole or not at all. A link stays a link, and the file keeps its owner and mode."""
    real = Path(os.path.realpath(file))
    with _explained(file):
        real.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".standfast-", dir=real.parent) as folder:
            draft = Path(folder, real.name)
            with draft.open("wb") as opened:
                opened.write(data)
                opened.flush()
                os.fsync(opened.fileno())
            old = real.stat() if real.exists() else None
            if old and (old.st_uid, old.st_gid) != (draft.stat().st_uid, draft.stat().st_gid):
                with suppress(PermissionError):
                    os.chown(draft, old.st_uid, old.st_gid)
            draft.chmod(stat.S_IMODE(old.st_mode) if old and not private else 0o600)
            draft.replace(real)


@contextmanager
def _explained(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"Cannot edit {file}: {error.strerror}.") from error
