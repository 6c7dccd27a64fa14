"""How other commands find the server that runs on this home."""

import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from proxy.home import config, write_private

_FILE = "server.json"


@dataclass(frozen=True, slots=True)
class Presence:
    url: str
    """Where programs on this machine reach it, without TLS."""
    public_url: str
    upstream: str
    pid: int
    team: bool
    pin_budget: int
    context_window: int | None
    health: str = ""


@contextmanager
def announced(home: Path, server: Presence) -> Iterator[None]:
    note = json.dumps(asdict(server))
    write_private(home / _FILE, note)
    try:
        yield
    finally:
        with suppress(OSError):
            if (home / _FILE).read_text() == note:
                (home / _FILE).unlink()


def announcement(home: Path) -> Presence | None:
    """What the server says of itself, if its process lives. A killed one leaves its note behind."""
    with suppress(OSError, ValueError, TypeError):
        server = Presence(**json.loads((home / _FILE).read_text()))
        if os.name == "posix":
            os.kill(server.pid, 0)
        return server
    return None


def find_server(home: Path) -> Presence | None:
    """The server, if it answers. Another program may have its number and its port by now."""
    if not (server := announcement(home)):
        return None
    # Not httpx, whose import would make `standfast status` take half as long again.
    from http.client import HTTPConnection, HTTPException

    with (
        suppress(OSError, HTTPException, ValueError, KeyError, TypeError, AttributeError),
        closing(HTTPConnection(server.url.partition("://")[2], timeout=5)) as connection,
    ):
        connection.request("GET", "/_standfast/health")
        return replace(server, health=str(json.loads(connection.getresponse().read(4096))["status"]))
    return None


def pin_limits(home: Path) -> tuple[int, int | None]:
    """The pin budget and the context window: the server's, or else those that a new server would have."""
    if server := announcement(home):
        return server.pin_budget, server.context_window
    from proxy.settings import Settings

    in_file, wanted = config(home), ("pin_budget", "context_window")
    keys = [key for key in wanted if key in in_file and not os.environ.get(f"STANDFAST_{key.upper()}")]
    settings = Settings(**{key: in_file[key] for key in keys})
    return settings.pin_budget, settings.context_window
