"""What `standfast run` says of a project's rules when it starts, and offers to keep when it ends."""

import hashlib
import os
import re
import select
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ledger.contract.edits import bare
from ledger.errors import StandfastError
from ledger.project import Project
from ledger.text import count
from proxy.cli.calling import call
from proxy.cli.launch.route import Route
from proxy.cli.rules import keep_command
from proxy.operations import rules
from proxy.operations.rules import Suggestion
from proxy.projects import project_of
from proxy.terminal import ago, is_attended, one_line, short_path, timestamp

_DECLINED = "declined-rules"
"""The file in the home that has a fingerprint of each rule that was offered and not kept."""
_MOST_OFFERED = 9
_PATIENCE_SECONDS = 60
_ATTEMPTS = 3


def opening(route: Route, client: str) -> Iterator[str]:
    """One line. The agent runs all the same without a ledger, or with a team's server of an older release."""
    project = project_of(str(route.project))
    with suppress(StandfastError):
        found = call(rules.opening, *project, client=client or "generic")
        held = [count(found["rules"], "kept rule")] * bool(found["rules"])
        held += [one_line(os.path.basename(path)) for path in found["files"]]
        held += [f"{count(found['policy_rules'], 'rule')} of a policy"] * bool(found["policy_rules"])
        where = short_path(project.root)
        line = f"In force in {where}: {', '.join(held)}" if held else f"No rule is kept for {where} yet"
        line += " (`standfast rules`)."
        if last := found["last"]:
            title = f'"{one_line(last["title"], 40)}"' if last["title"] else "the last session"
            # Only a client that is known to be one person's may ask for a session by less than its id.
            line += (
                f" To continue {title} ({ago(last['updated'])}), "
                f"type `standfast: continue {'latest' if client else last['id']}`."
            )
        yield line


def offer(route: Route, since: float, code: int, say: Callable[[str], None]) -> None:
    """Offers the sure rules that were typed since then. Where nobody can answer, it names the command instead."""
    project = project_of(str(route.project))
    # The agent's exit code matters more than any of this.
    with suppress(StandfastError, OSError):
        path = route.home / _DECLINED
        declined = set(path.read_bytes().split()) if path.exists() else set()
        offered = [
            one
            for one in call(rules.suggest_rules, *project)
            if one["time"] >= timestamp(since) and _fingerprint(project, one) not in declined
        ][:_MOST_OFFERED]
        if not offered:
            return
        if code < 0 or not is_attended():
            own = [one for one in offered if one["session"] == offered[0]["session"]]
            say(f"To keep {count(len(own), 'rule')} for later sessions in this project: {keep_command(own)}")
            return
        say(f"Keep any of these rules for every session in {short_path(project.root)}?")
        chosen = _ask(offered)
        say(_keep(project, chosen or []))
        if chosen is not None:
            _decline(path, [_fingerprint(project, one) for one in offered if one not in chosen])


def _keep(project: Project, chosen: Sequence[Suggestion]) -> str:
    try:
        for session in dict.fromkeys(one["session"] for one in chosen):
            entries = [one["entry"] for one in chosen if one["session"] == session]
            call(rules.keep_rules, session, entries, project.repository)
    except StandfastError as error:
        return f"Not all were kept. {error}"
    if chosen:
        return f"Kept {count(len(chosen), 'rule')}. `standfast rules` lists them."
    return "Nothing was kept. `standfast rules` shows how to keep them later."


def _fingerprint(project: Project, rule: Suggestion) -> bytes:
    words = f"{project.root}\0{bare(rule['text'])}".encode(errors="replace")
    return hashlib.sha256(words).hexdigest()[:24].encode()


def _decline(path: Path, fingerprints: Sequence[bytes]) -> None:
    with path.open("ab") as file:
        file.write(b"".join(fingerprint + b"\n" for fingerprint in fingerprints))


def _ask(offered: Sequence[Suggestion]) -> list[Suggestion] | None:
    """None if there was no answer, which declines nothing."""
    import termios

    for number, one in enumerate(offered, 1):
        often = f"  (typed in {one['sessions']} sessions)" * (one["sessions"] > 1)
        print(f"  {number}  {one_line(one['text'], 300)}{often}", file=sys.stderr)
    before = signal.getsignal(signal.SIGINT)
    try:
        with suppress(KeyboardInterrupt, termios.error):
            signal.signal(signal.SIGINT, signal.default_int_handler)
            for _ in range(_ATTEMPTS):
                # Keys that were meant for the agent are no answer.
                termios.tcflush(0, termios.TCIFLUSH)
                print("Type their numbers, or `all`. Enter keeps none: ", end="", file=sys.stderr, flush=True)
                if (answer := _read_line()) is None:
                    break
                if (numbers := _numbers(answer, len(offered))) is not None:
                    return [offered[number - 1] for number in numbers]
            # Nor is half an answer meant for the shell.
            termios.tcflush(0, termios.TCIFLUSH)
    finally:
        signal.signal(signal.SIGINT, before)
    print(file=sys.stderr)
    return None


def _read_line() -> str | None:
    """An agent that crashed may have left the terminal raw, so a line can come in pieces and end in a return."""
    line = b""
    while not line.endswith((b"\n", b"\r")):
        keys = os.read(0, 1024) if select.select([0], [], [], _PATIENCE_SECONDS)[0] else b""
        if not keys or b"\x03" in keys or b"\x04" in keys:
            return None
        line += keys
    return line.decode(errors="replace")


def _numbers(answer: str, most: int) -> list[int] | None:
    """None if it is not understood. A yes is clear only where one rule is offered."""
    answer = answer.strip().lower()
    if answer in ("", "n", "no", "none"):
        return []
    if answer in ("a", "all") or (most == 1 and answer in ("y", "yes")):
        return list(range(1, most + 1))
    numbers: set[int] = set()
    for word in re.split(r"[\s,]+", answer):
        found = re.fullmatch(r"([1-9])(?:-([1-9]))?", word)
        if not found or not int(found[1]) <= int(found[2] or found[1]) <= most:
            return None
        numbers.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return sorted(numbers)
