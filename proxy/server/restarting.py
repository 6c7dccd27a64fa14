"""How one proxy takes the place of another on the same home and port."""

import json
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import SecretStr

from proxy.addresses import host_and_port
from proxy.leases import ON_DEMAND, SERVICE, STARTING, take_lock
from proxy.log import log
from proxy.presence import announcement, is_fresh
from proxy.relay.routing import shown
from proxy.server.listening import is_free
from proxy.settings import Settings

_HANDOVER_SECONDS = 10


def variable_of(setting: str) -> str:
    return f"STANDFAST_{setting.upper()}"


def started_by() -> str:
    return "run" if os.environ.get(ON_DEMAND) else "service" if os.environ.get(SERVICE) else ""


def noted_variables(settings: Settings) -> dict[str, str]:
    """The settings for a proxy that replaces this one, with no credential. One that was not chosen is empty."""
    noted = {}
    for key, value in settings:
        if key == "home" or key.endswith(("_key", "_token", "_url")) or isinstance(value, SecretStr):
            continue
        if key not in settings.model_fields_set or value is None:
            value = ""
        elif key == "upstream":
            value = shown(value)
        elif key == "upstreams":
            value = {name: u.model_dump(exclude={"key"}) | {"url": shown(u.url)} for name, u in value.items()}
        if isinstance(value, list):
            value = ",".join(value)
        elif isinstance(value, dict):
            value = json.dumps(value, default=str)
        noted[key] = str(value.absolute() if isinstance(value, Path) else value)
    return {variable_of(key): value for key, value in noted.items()}


@contextmanager
def taking_over(settings: Settings) -> Iterator[None]:
    """A proxy that `run` started gives its port to one that the user starts, and finishes its open replies.

    No `run` starts another until the block ends.
    """
    if os.name != "posix" or settings.team or started_by() == "run":
        yield
        return
    starting = take_lock(settings.home / STARTING)
    assert starting is not None
    try:
        old = announcement(settings.home)
        # An old note may name a number that another process has by now.
        if (
            old
            and old.started_by == "run"
            and host_and_port(old.url)[1] == settings.port
            and is_fresh(settings.home)
        ):
            log.info("Taking over from the proxy that `standfast run` started.")
            with suppress(ProcessLookupError):
                os.kill(old.pid, signal.SIGTERM)
            deadline = time.monotonic() + _HANDOVER_SECONDS
            for port in filter(None, (settings.port, settings.intercept_port)):
                while not is_free(settings.host, port) and time.monotonic() < deadline:
                    time.sleep(0.01)
        yield
    finally:
        os.close(starting)
