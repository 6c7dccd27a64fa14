"""Follows one run's alerts while its agent works, and has them shown."""

import secrets
import signal
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from ledger.errors import NotFound
from proxy.api.login import Login
from proxy.cli.calling import call
from proxy.cli.launch.route import Route
from proxy.operations.alerts import run_alerts
from proxy.presence import Presence
from proxy.services.notifications import ROUND_SECONDS, Alert, Notifier

_TEAM_SECONDS = 3
"""A team's server is asked by everyone's agents."""
_LAST_ROUND_SECONDS = 2


def new_run(proxy: Login | Presence) -> str:
    """An id for the agent's requests to carry. An older proxy gets none: it would take it for a provider's path."""
    run = secrets.token_hex(6)
    if isinstance(proxy, Presence):
        return run if proxy.knows_runs else ""
    with suppress(NotFound):
        call(run_alerts, run)
        return run
    return ""


@contextmanager
def alerts_shown(route: Route, ways: Collection[str]) -> Iterator[None]:
    if not route.run or set(ways) <= {"off"}:
        yield
        return
    notifier, ended, after = Notifier(ways), threading.Event(), None

    def look() -> None:
        nonlocal after
        # The ledger or the server may be away for a while, and a traceback would land on the agent's screen.
        with suppress(Exception):
            found = call(run_alerts, route.run, after)
            after = found["through"]
            for alert in found["alerts"]:
                about = alert["session"], alert["kind"], alert["message"], alert["entries"]
                notifier.add(Alert(*about, str(route.project)))

    def follow() -> None:
        # Otherwise ringing the bell from the background may stop the whole job.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
        while not ended.wait(_TEAM_SECONDS if route.team else ROUND_SECONDS):
            look()
            if notifier.due:
                notifier.show()
        look()
        notifier.show()

    look()
    (thread := threading.Thread(target=follow, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join(_LAST_ROUND_SECONDS)
