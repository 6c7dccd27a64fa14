"""How other commands find the server that runs on this home.

The server leaves a note there, and keeps touching it for as long as it is healthy.
"""

import json
import os
import socket
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from proxy.addresses import PREFIX, host_and_port
from proxy.home import SetupError, write_private

if TYPE_CHECKING:
    from proxy.settings import Settings

TOUCH_SECONDS = 0.5
_FRESH_SECONDS = 2
_ANSWER_SECONDS = 5
_FILE, _LAST_URL = "server.json", "last-url"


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
    mode: str = ""
    guard: str = ""
    """An older release leaves the modes empty, and takes none from a request."""
    gate: str = ""
    policy: str = ""
    started_by: str = ""
    """It is `run`, `service`, or empty for one that was started by hand."""
    variables: dict[str, str] = field(default_factory=dict)
    """Its settings, for a server that has to take its place."""
    knows_runs: bool = False
    """It takes a run's id out of a base URL."""


@contextmanager
def announced(
    home: Path, server: Presence, degraded: Callable[[], bool]
) -> Iterator[Callable[[], Awaitable[None]]]:
    """Gives what the server has to run every `TOUCH_SECONDS`. A later server may replace the note with its own."""
    note = json.dumps(asdict(server))
    write_private(home / _FILE, note)
    write_private(home / _LAST_URL, server.url)

    async def touch() -> None:
        with suppress(OSError, SetupError):
            if (home / _FILE).exists() and (home / _FILE).read_text() == note:
                os.utime(home / _FILE, (0, 0) if degraded() else None)
            elif not announcement(home):  # the later server has gone
                write_private(home / _FILE, note)

    try:
        yield touch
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


def is_fresh(home: Path) -> bool:
    with suppress(OSError):
        return 0 <= time.time() - (home / _FILE).stat().st_mtime < _FRESH_SECONDS
    return False


def last_url(home: Path) -> str:
    """Where the latest server listened, whether or not it still runs."""
    with suppress(OSError, ValueError):
        return (home / _LAST_URL).read_text()
    return ""


def find_server(home: Path) -> Presence | None:
    """The server, if it answers. Another program may have its number and its port by now."""
    if not (server := announcement(home)):
        return None
    with suppress(OSError, ValueError):
        # A fresh note saves importing httpx, which would make `standfast status` take half as long again.
        if is_fresh(home):
            # A server that is stopping has closed its port, though it still touches its note.
            socket.create_connection(host_and_port(server.url), _ANSWER_SECONDS).close()
            return replace(server, health="ok")
        return replace(server, health=health) if (health := health_at(server.url)) else None
    return None


def health_at(root: str) -> str:
    """Empty unless standfast answers there."""
    import httpx2

    with suppress(httpx2.HTTPError, httpx2.InvalidURL, KeyError, TypeError, ValueError):
        # The URL is on this machine, so it needs neither a proxy nor certificates.
        reply = httpx2.get(f"{root}{PREFIX}/health", timeout=_ANSWER_SECONDS, trust_env=False, verify=False)
        return str(reply.json()["status"])
    return ""


def settings_in_use(home: Path, *keys: str) -> "Settings":
    """The named settings as the running server has them, or else as a new one would."""
    from proxy import settings

    if not (server := announcement(home)):
        return settings.load(keys)
    noted: dict[str, Any] = asdict(server) | {"policy": Path(server.policy) if server.policy else None}
    return settings.Settings.model_construct(
        home=home, **{key: noted[key] for key in keys if noted[key] != ""}
    )
