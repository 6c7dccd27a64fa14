"""The home folder and its files. Every command imports this module, so it must load quickly."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ledger.errors import StandfastError
from ledger.store.database import Database

CONFIG, LEDGER, TOKEN = "config.toml", "ledger.sqlite", "admin-token"
LOG, LARGEST_LOG = "serve.log", 5 << 20
BEFORE_RESTORE, RESTORED = "before-restore-", "restored-"
"""The prefixes of the ledger files that `db restore` writes."""
TOKEN_START = "sft_"
TOKEN_PATTERN = re.compile(rf"{TOKEN_START}[A-Za-z0-9_-]{{43}}")
_LARGEST_FILE = 1 << 20


class SetupError(StandfastError):
    """A setting, a file or the machine is not as it needs to be."""


@contextmanager
def certificate_errors() -> Iterator[None]:
    """Turn an error of `certs`, which imports nothing of ours, into one that commands print."""
    from certs import CertificateError

    try:
        yield
    except CertificateError as error:
        raise SetupError(str(error)) from error


def home_path() -> Path:
    if chosen := os.environ.get("STANDFAST_HOME"):
        return Path(chosen).expanduser()
    from platformdirs import user_data_path

    return user_data_path("standfast", appauthor=False)


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Explains a failure to write to the home, or to a folder in it."""
    try:
        yield
    except OSError as error:
        raise SetupError(
            f"Cannot write to {folder}: {error.strerror}. Set STANDFAST_HOME to another folder."
        ) from error


def make_home(home: Path) -> Path:
    with writing_in(home):
        home.mkdir(0o700, parents=True, exist_ok=True)
    return home


def owner_only(name: str, flags: int) -> int:
    """An `opener` for a file that nobody else may read."""
    return os.open(name, flags, 0o600)


def read_text(path: Path) -> str:
    """A file that a person wrote, however their editor saved it."""
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > _LARGEST_FILE:
        raise SetupError(
            f"{path} is larger than {_LARGEST_FILE >> 20} MiB, which is the limit for this file."
        )
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}.") from error
    except RecursionError as error:
        raise SetupError(f"{path} nests too deeply.") from error


def config(home: Path) -> dict[str, Any]:
    """The keys of config.toml, spelled as the settings are."""
    found = read_toml(home / CONFIG) if os.path.exists(home / CONFIG) else {}
    return {key.lower().replace("-", "_"): value for key, value in found.items()}


def database_url(home: Path) -> str:
    return os.environ.get("STANDFAST_DATABASE_URL") or str(config(home).get("database_url", ""))


def open_database(home: Path, url: str = "") -> Database:
    from ledger.store.databases import connect

    return connect(url or make_home(home) / LEDGER)


def write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read, whole or not at all."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    with writing_in(path.parent):
        with open(draft, "w", encoding="utf-8", opener=owner_only) as file:
            file.write(text)
        draft.replace(path)


def new_token() -> str:
    """A token has 256 random bits, so a plain hash of it is safe to store."""
    return TOKEN_START + secrets.token_urlsafe(32)


def generated_token(home: Path) -> str:
    path = make_home(home) / TOKEN
    if not path.exists() or not read_text(path).strip():
        write_private(path, f"{new_token()}\n")
    return read_text(path).strip()
