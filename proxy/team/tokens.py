"""A user's token: 256 random bits, so that a plain hash of it is safe to store."""

import hashlib
import re
import secrets
from contextlib import suppress
from pathlib import Path

from proxy.home import SetupError, write_private

START = "sft_"
TOKEN = re.compile(rf"{START}[A-Za-z0-9_-]{{43}}")
_CHANGED = "users-changed"


def new_token() -> str:
    return START + secrets.token_urlsafe(32)


def hash_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def announce_change(home: Path) -> None:
    """Tell a server on this home that a token has ended. It would see by itself, but up to a second later."""
    with suppress(SetupError):
        write_private(home / _CHANGED, "")


def last_change(home: Path) -> tuple[int, int]:
    try:
        status = (home / _CHANGED).stat()
    except OSError:
        return 0, 0
    return status.st_ino, status.st_mtime_ns
