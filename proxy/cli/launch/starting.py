"""Finds the proxy on this home, or starts one that outlives this command for as long as an agent uses it."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from proxy.cli.launch.way import STANDFAST
from proxy.home import LOG, SetupError
from proxy.leases import ON_DEMAND, take_lock
from proxy.presence import Presence, find_server
from proxy.server.greeting import notice_due
from proxy.server.listening import is_free
from proxy.settings import Settings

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


def watch_log(home: Path) -> Callable[[], list[str]]:
    """Gives why upstreams could not be reached from now on. An agent may have hidden that behind its retries."""
    log = home / LOG
    seen = log.stat().st_size if log.exists() else 0

    def failures() -> list[str]:
        lines = log.read_bytes()[seen:].decode(errors="replace").splitlines() if log.exists() else []
        said = (_message(line) for line in lines if _UNREACHED in line)
        return list(dict.fromkeys(line[line.index(_UNREACHED) :] for line in said))

    return failures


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
    if log.exists() and log.stat().st_size > _LARGEST_LOG:
        log.replace(log.with_suffix(".log.1"))
    with open(log, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        seen = file.tell()
        # In a session of its own, so that Ctrl-C in one agent's terminal does not cut off the others.
        process = subprocess.Popen(
            [*STANDFAST, "serve", "--port", str(port)],
            env=os.environ | {"STANDFAST_HOME": str(settings.home.absolute()), ON_DEMAND: "1"},
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )

    def printed() -> str:
        return log.read_bytes()[seen:].decode(errors="replace").strip()

    deadline = time.monotonic() + _START_SECONDS
    while not (server := find_server(settings.home)):
        if process.poll() is not None:
            cause = printed().rpartition("\n")[2].removeprefix("standfast: ")
            raise SetupError(f"The proxy did not start. {cause or f'See {log}.'}")
        if time.monotonic() > deadline:
            process.kill()
            raise SetupError(f"The proxy did not answer in {_START_SECONDS} seconds. See {log}.")
        time.sleep(0.03)
    return server
