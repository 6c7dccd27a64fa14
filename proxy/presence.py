"""How other commands find the server that runs on this home."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        if server := announcement(home):
            return replace(server, health=_health(server.url))
    return None


def _health(url: str) -> str:
    # By hand, since importing http.client takes a tenth of `standfast status`.
    import socket

    place = url.partition("://")[2]
    host, _, port = place.rpartition(":")
    with socket.create_connection((host.strip("[]").encode(), int(port)), 5) as connection:  # type: ignore[arg-type]
        connection.sendall(
            f"GET /_standfast/health HTTP/1.1\r\nhost: {place}\r\nconnection: close\r\n\r\n".encode()
        )
        with connection.makefile("rb") as reply:
            return str(json.loads(reply.read(4096).partition(b"\r\n\r\n")[2])["status"])


def pin_limits(home: Path) -> tuple[int, int | None]:
    """The pin budget and the context window: the server's, or else those that a new server would have."""
    if server := announcement(home):
        return server.pin_budget, server.context_window
    from proxy.settings import Settings

    in_file, wanted = config(home), ("pin_budget", "context_window")
    keys = [key for key in wanted if key in in_file and not os.environ.get(f"STANDFAST_{key.upper()}")]
    settings = Settings(**{key: in_file[key] for key in keys})
    return settings.pin_budget, settings.context_window
