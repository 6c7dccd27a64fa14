"""Keep key files private, whole, and safe from a second process."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from certs.errors import CertificateError

PRIVATE = 0o600
PUBLIC = 0o644


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create the folder and hold it. The system lets go of the lock if the process dies."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder / ".lock", os.O_RDWR | os.O_CREAT, PRIVATE)
        try:
            _lock(descriptor)
            yield
        finally:
            os.close(descriptor)
    except OSError as error:
        raise CertificateError(
            f"Cannot keep certificates in {folder}: {error.strerror or error}. "
            "Make it a folder that you can write to, or set STANDFAST_HOME to another place."
        ) from error


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX)


def write_atomically(path: Path, content: bytes, mode: int) -> None:
    """Give the file this content and mode. A reader sees the old content or the new, never a part."""
    if path.exists() and path.read_bytes() == content:
        path.chmod(mode)
        return
    # A temporary file is born with mode 0600, so a key is never readable by others.
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.chmod(name, mode)
        os.replace(name, path)
    finally:
        Path(name).unlink(missing_ok=True)
