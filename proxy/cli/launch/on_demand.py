"""Finds the proxy on this home, or starts one that outlives this command for as long as an agent uses it."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from proxy.addresses import host_and_port
from proxy.cli.launch.managers import service_variables
from proxy.home import LARGEST_LOG, LOG, SetupError, owner_only
from proxy.leases import LISTENER, ON_DEMAND, STARTING, take_lock
from proxy.presence import Presence, announcement, find_server
from proxy.server.greeting import notice_due
from proxy.server.listening import is_free, is_listening, listen
from proxy.server.restarting import noted_variables
from proxy.settings import Settings

STANDFAST = (sys.executable, "-P", "-m", "proxy")
"""This installation, whatever is on the agent's PATH or in its folder."""
START_SECONDS = 120
_OF_ONE_AGENT = ("STANDFAST_GUARD", "STANDFAST_GATE")
"""These are meant for one agent, and the proxy may come to serve others."""
_UNREACHED = "could not reach the upstream"


def installed_command() -> list[str]:
    """The path by which standfast was called. If that is a link, it outlasts a new installation."""
    called = Path(sys.argv[0]).absolute()
    return [str(called)] if called.stem == "standfast" else list(STANDFAST)


def usual_port(settings: Settings) -> int:
    """The port that clients are set up for, which is the service's if there is one."""
    return int(service_variables(settings.home).get("STANDFAST_PORT", settings.port))


def ensure_server(settings: Settings, say: Callable[[str], None]) -> Presence:
    """The caller holds its share of the agents' lock, so the server that it gets will stay."""
    with _starting(settings.home):
        if server := find_server(settings.home):
            return server
        chosen = "port" in settings.model_fields_set
        port = settings.port if chosen else usual_port(settings)
        if not chosen and not is_free(settings.host, port):
            say(f"Port {port} is in use, so the proxy takes a free one. Choose one with --port.")
            port = 0
        if notice := notice_due(settings):  # nobody reads the log
            say(notice)
        if log_size(settings.home) > LARGEST_LOG:
            (settings.home / LOG).replace(settings.home / f"{LOG}.1")
        # It stands in for a service that is stopped, whose clients expect that one's upstream.
        return _start(
            settings.home, service_variables(settings.home) | _shared() | {"STANDFAST_PORT": str(port)}
        )


def restart_server(dead: Presence, settings: Settings) -> None:
    """Starts a server on the dead one's port and with its settings, unless someone else has by now."""
    with _starting(settings.home):
        if is_listening(dead.url):
            return
        host, port = host_and_port(dead.url)
        # The note has no credentials, so where it agrees with our own settings, ours are the better copy.
        ours = noted_variables(settings) | dict.fromkeys(_OF_ONE_AGENT)
        noted = dead.variables or {"STANDFAST_UPSTREAM": dead.upstream}
        variables = _shared() | {name: value for name, value in noted.items() if value != ours.get(name)}
        variables |= service_variables(settings.home) if dead.started_by == "service" else {}
        # With the port open from now on, the agent's next try waits for the server instead of failing.
        with listen(host, port) as listener:
            _start(settings.home, variables | {"STANDFAST_HOST": host, "STANDFAST_PORT": str(port)}, listener)


@contextmanager
def _starting(home: Path) -> Iterator[None]:
    lock = take_lock(home / STARTING)
    assert lock is not None
    try:
        yield
    finally:
        os.close(lock)


def _shared() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _OF_ONE_AGENT}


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


def last_words(home: Path, since: int = 0) -> str:
    """Why a server ended, as far as its log says."""
    cause = _message("".join(_logged(home, since)[-1:]))
    return cause.removeprefix("standfast: ") if cause.startswith("standfast: ") else f"See {home / LOG}."


def _start(home: Path, variables: Mapping[str, str], listener: socket.socket | None = None) -> Presence:
    handed = {LISTENER: str(listener.fileno())} if listener else {}
    with open(home / LOG, "a+b", opener=owner_only) as file:
        seen = file.tell()
        # In a session of its own, so that Ctrl-C in one agent's terminal does not cut off the others.
        process = subprocess.Popen(
            [*STANDFAST, "serve", "--port", variables["STANDFAST_PORT"]],
            env={**variables, **handed, "STANDFAST_HOME": str(home.absolute()), ON_DEMAND: "1"},
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            pass_fds=[listener.fileno()] if listener else [],
            start_new_session=True,
        )
    # Until its parent waits for it, a dead process looks alive to those who read its note.
    threading.Thread(target=process.wait, daemon=True).start()
    deadline = time.monotonic() + START_SECONDS
    while not ((noted := announcement(home)) and noted.pid == process.pid and (server := find_server(home))):
        if process.returncode is not None:
            raise SetupError(f"The proxy did not start. {last_words(home, seen)}")
        if time.monotonic() > deadline:
            process.kill()
            raise SetupError(f"The proxy did not answer in {START_SECONDS} seconds. See {home / LOG}.")
        time.sleep(0.03)
    return server
