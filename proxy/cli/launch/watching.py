"""Starts the proxy again if it dies while an agent depends on it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ledger.text import count
from proxy.cli.launch.on_demand import restart_server
from proxy.home import LOG, SetupError
from proxy.presence import Presence, announcement
from proxy.server.listening import is_listening
from proxy.settings import Settings

_LOOK_SECONDS = 0.2
"""The official SDKs try again after about half a second, and give up after one and a half."""
_MOST_RESTARTS, _WITHIN_SECONDS = 5, 300
_LAST_WAIT_SECONDS = 10


@contextmanager
def watched(server: Presence, settings: Settings, say_later: Callable[[str], None]) -> Iterator[None]:
    """It prints nothing, since the screen is the agent's."""
    ended = threading.Event()
    thread = threading.Thread(target=_watch, args=(server, settings, ended, say_later), daemon=True)
    # With TLS, agents on this machine use a second port, which a new proxy would not get.
    if not server.public_url.startswith("https:"):
        thread.start()
    try:
        yield
    finally:
        ended.set()
        if thread.is_alive():
            thread.join(_LAST_WAIT_SECONDS)


def _watch(
    server: Presence, settings: Settings, ended: threading.Event, say_later: Callable[[str], None]
) -> None:
    tries, pid, cause = list[float](), server.pid, f"See {settings.home / LOG}."
    while True:
        last_look, listens = ended.wait(_LOOK_SECONDS), is_listening(server.url)
        now = announcement(settings.home)
        if listens and now and now.url == server.url and now.pid != pid:
            say_later(
                f"The proxy stopped while the agent ran, and was restarted at {time.strftime('%H:%M')}."
            )
            # One that the user started has the settings that they now want.
            pid, server = now.pid, server if now.started_by == "run" else now
        tries = [moment for moment in tries if time.monotonic() - moment < _WITHIN_SECONDS]
        if not listens and tries and (last_look or len(tries) == _MOST_RESTARTS):
            return say_later(
                f"The proxy stopped, and stayed down after {count(len(tries), 'restart')}. {cause}"
            )
        if last_look:
            return None
        if not listens:
            tries.append(time.monotonic())
            try:
                restart_server(server, settings)
            except (SetupError, OSError) as error:
                cause = str(error)
