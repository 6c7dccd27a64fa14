"""How other commands find the server that runs on this home."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from proxy.home import write_private

_FILE = "server.json"


@dataclass(frozen=True, slots=True)
class Presence:
    url: str
    upstream: str
    pid: int
    health: str = ""


@contextmanager
def announced(home: Path, url: str, upstream: str) -> Iterator[None]:
    note = json.dumps({"url": url, "upstream": upstream, "pid": os.getpid()})
    write_private(home / _FILE, note)
    try:
        yield
    finally:
        with suppress(OSError):
            if (home / _FILE).read_text() == note:
                (home / _FILE).unlink()


def find_server(home: Path) -> Presence | None:
    """The server, if it answers. A killed one leaves its note behind."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        note = json.loads((home / _FILE).read_text())
        return Presence(note["url"], note["upstream"], note["pid"], _health(note["url"]))
    return None


def _health(url: str) -> str:
    import http.client

    connection = http.client.HTTPConnection(url.partition("://")[2], timeout=2)
    try:
        connection.request("GET", "/_standfast/health")
        return str(json.load(connection.getresponse())["status"])
    except http.client.HTTPException as error:
        raise OSError from error
    finally:
        connection.close()
