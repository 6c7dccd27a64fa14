"""How agents keep a server running that was started for them."""

import os
from pathlib import Path

from proxy.home import make_home, writing_in

ON_DEMAND = "STANDFAST_ON_DEMAND"
"""Set for a server that `standfast run` starts, which stops when no agent needs it."""
SERVICE = "STANDFAST_SERVICE"
"""Set for the server that the user's systemd or launchd starts."""
LISTENER = "STANDFAST_LISTENER"
"""The descriptor of a socket that `standfast run` has opened for the server."""
STARTING = "start.lock"
"""Whoever starts a server holds this lock, so that only one is started."""
AGENTS = "agents.lock"
"""Each agent holds a share of this lock. The server takes all of it in order to stop."""


def take_lock(path: Path, *, shared: bool = False, wait: bool = True) -> int | None:
    """A descriptor that holds the lock until its last copy closes, however its process ends."""
    import fcntl

    with writing_in(make_home(path.parent)):
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
