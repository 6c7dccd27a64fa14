"""Runs the agent as if standfast were not in between: same terminal, same signals, same ending."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NoReturn

from proxy.home import SetupError

_FROM_KEYS = (signal.SIGINT, signal.SIGQUIT)
_PASSED_ON = (*_FROM_KEYS, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)


def run_child(command: Sequence[str], environment: Mapping[str, str], lease: int | None) -> int:
    """Gives its exit code, or minus the signal that ended it. It holds the lease too, in case this one is killed."""
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _: object) -> None:
        if child is None:
            early.append(number)
        # The terminal sends Ctrl-C to both of us, and to many agents a second one means "quit".
        elif number not in _FROM_KEYS or not _in_foreground():
            child.send_signal(number)

    # What `nohup` made us ignore, the agent inherits.
    before = {n: signal.signal(n, pass_on) for n in _PASSED_ON if signal.getsignal(n) != signal.SIG_IGN}
    try:
        if lease is not None:
            os.set_inheritable(lease, True)
        child = subprocess.Popen(command, env=environment, close_fds=False)
        for number in early:
            child.send_signal(number)
        return child.wait()
    except OSError as error:
        raise SetupError(
            f"Cannot run {command[0]}: {error.strerror}. Check that it runs by itself."
        ) from error
    finally:
        for number, handler in before.items():
            # People press Ctrl-C more often than it takes, which should cost neither summary nor exit code.
            signal.signal(number, signal.SIG_IGN if number == signal.SIGINT else handler)


def _in_foreground() -> bool:
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def end_like(code: int) -> NoReturn:
    """End as the agent did. A shell stops its script only if the command really died of the signal."""
    if code < 0 and -code in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    raise SystemExit(code if code >= 0 else 128 - code)
