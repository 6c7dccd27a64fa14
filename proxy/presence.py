"""How other commands find the server that runs on this home, and how agents keep it running."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from proxy.home import SetupError, make_home, write_private

ON_DEMAND = "STANDFAST_ON_DEMAND"
"""Set for a server that `standfast run` starts, which stops when no agent needs it."""
AGENTS = "agents.lock"
"""Each agent holds a share of this lock. The server takes all of it in order to stop."""
_FILE = "server.json"


@dataclass(frozen=True, slots=True)
class Presence:
    url: str
    upstream: str
    pid: int
    health: str = ""
    team: bool = False


@contextmanager
def announced(home: Path, url: str, upstream: str, *, team: bool = False) -> Iterator[None]:
    note = json.dumps({"url": url, "upstream": upstream, "pid": os.getpid(), "team": team})
    write_private(home / _FILE, note)
    try:
        yield
    finally:
        with suppress(OSError):
            if (home / _FILE).read_text() == note:
                (home / _FILE).unlink()


def find_server(home: Path) -> Presence | None:
    """The server, if it answers. A killed one leaves its note behind, and another may have its port by now."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        note = json.loads((home / _FILE).read_text())
        if os.name == "posix":
            os.kill(note["pid"], 0)
        return Presence(
            note["url"], note["upstream"], note["pid"], _health(note["url"]), bool(note.get("team"))
        )
    return None


def _health(url: str) -> str:
    import http.client

    connection = http.client.HTTPConnection(url.partition("://")[2], timeout=5)
    try:
        connection.request("GET", "/_standfast/health")
        return str(json.load(connection.getresponse())["status"])
    except http.client.HTTPException as error:
        raise OSError from error
    finally:
        connection.close()


def take_lock(path: Path, *, shared: bool = False, wait: bool = True) -> int | None:
    """A descriptor that holds the lock until its last copy closes, however its process ends."""
    import fcntl

    make_home(path.parent)
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise SetupError(
            f"Cannot open {path}: {error.strerror}. Set STANDFAST_HOME to another folder."
        ) from error
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
