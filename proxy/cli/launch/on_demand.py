"""Finds the proxy on this home, or starts one that outlives this command for as long as an agent uses it."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from proxy.home import LOG, SetupError, owner_only
from proxy.leases import ON_DEMAND, take_lock
from proxy.presence import Presence, find_server
from proxy.server.greeting import notice_due
from proxy.server.listening import is_free
from proxy.settings import Settings

STANDFAST = (sys.executable, "-P", "-m", "proxy")
"""This installation, whatever is on the agent's PATH or in its folder."""
_START_SECONDS = 120
_LARGEST_LOG = 5 << 20
_UNREACHED = "could not reach the upstream"


def ensure_server(settings: Settings, say: Callable[[str], None]) -> Presence:
    """The caller holds its share of the agents' lock, so the server that it gets will stay."""
    starting = take_lock(settings.home / "start.lock")
    assert starting is not None
    try:
        return find_server(settings.home) or _start(settings, say)
    finally:
        os.close(starting)


def log_size(home: Path) -> int:
    return (home / LOG).stat().st_size if (home / LOG).exists() else 0


def _logged(home: Path, since: int) -> list[str]:
    data = (home / LOG).read_bytes() if (home / LOG).exists() else b""
    return data[since:].decode(errors="replace").strip().splitlines()


def upstream_failures(home: Path, since: int) -> list[str]:
    """Why upstreams could not be reached since the log had this size. An agent's retries may have hidden it."""
    messages = (_message(line) for line in _logged(home, since) if _UNREACHED in line)
    return list(dict.fromkeys(message[message.index(_UNREACHED) :] for message in messages))


def _message(line: str) -> str:
    with suppress(ValueError):
        return str(json.loads(line)["message"])
    return line


def _start(settings: Settings, say: Callable[[str], None]) -> Presence:
    port, log = settings.port, settings.home / LOG
    if "port" not in settings.model_fields_set and not is_free(settings.host, port):
        say(f"Port {port} is in use, so the proxy takes a free one. Choose one with --port.")
        port = 0
    if notice := notice_due(settings):  # nobody reads the log
        say(notice)
    if log_size(settings.home) > _LARGEST_LOG:
        log.replace(log.with_suffix(".log.1"))
    with open(log, "a+b", opener=owner_only) as file:
        seen = file.tell()
        # These are meant for one agent, and the proxy may come to serve others.
        shared = {k: v for k, v in os.environ.items() if k not in ("STANDFAST_GUARD", "STANDFAST_GATE")}
        # In a session of its own, so that Ctrl-C in one agent's terminal does not cut off the others.
        process = subprocess.Popen(
            [*STANDFAST, "serve", "--port", str(port)],
            env=shared | {"STANDFAST_HOME": str(settings.home.absolute()), ON_DEMAND: "1"},
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    deadline = time.monotonic() + _START_SECONDS
    while not (server := find_server(settings.home)):
        if process.poll() is not None:
            cause = "".join(_logged(settings.home, seen)[-1:]).removeprefix("standfast: ")
            raise SetupError(f"The proxy did not start. {cause or f'See {log}.'}")
        if time.monotonic() > deadline:
            process.kill()
            raise SetupError(f"The proxy did not answer in {_START_SECONDS} seconds. See {log}.")
        time.sleep(0.03)
    return server
