"""The `standfast` command."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ledger.errors import StandfastError


@contextmanager
def importing() -> Iterator[None]:
    """Pause the garbage collector. Modules live as long as the process, so scanning them only slows it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    try:
        # People and status bars run these often, and building a parser takes longer than the answer.
        if sys.argv[1:] == ["statusline"] or sys.argv[1:-1] == ["statusline", "--folder"]:
            with importing():
                from proxy.cli.statusline import statusline

                return statusline(*sys.argv[3:])
        if sys.argv[1:] in (["status"], ["status", "--json"]):
            with importing():
                from proxy.cli.status import print_status

                return print_status(as_json="--json" in sys.argv)
        if sys.argv[1:] in (["sessions"], ["show"]):
            with importing():
                from proxy.cli import listing, sessions

                return sessions.show() if sys.argv[1] == "show" else listing.sessions()
        with importing():
            from proxy.cli.commands import app
        app(prog_name="standfast")
    except StandfastError as error:
        from proxy.terminal import inert

        sys.exit(f"standfast: {inert(str(error))}")
