"""What `standfast run` says when the agent has ended."""

from collections.abc import Sequence

from ledger.errors import StandfastError
from proxy.cli.calling import call
from proxy.operations.sessions import SessionSummary, only_quoted, show_session
from proxy.terminal import count, one_line

_MOST_SESSIONS = 5


def summarise(before: Sequence[SessionSummary], after: Sequence[SessionSummary], project: str) -> list[str]:
    """A line for each of the project's sessions that made a request in the meantime."""
    return _lines(before, [session for session in after if session["project"] == project])


def perhaps_resumed(before: Sequence[SessionSummary], after: Sequence[SessionSummary]) -> list[str]:
    """The same for older sessions of any folder. One keeps its first folder, so it may be this agent's."""
    older = {session["id"] for session in before if session["relation"] != "side"}
    return _lines(before, [session for session in after if session["id"] in older])


def _lines(before: Sequence[SessionSummary], after: Sequence[SessionSummary]) -> list[str]:
    earlier = {session["id"]: session for session in before}
    grown = [s for s in after if s["requests"] > _requests(earlier.get(s["id"]))]
    lines = []
    # Titles and the like count only as a sign that traffic arrived.
    told = [session for session in grown if session["relation"] != "side"] or grown
    for session in told[:_MOST_SESSIONS]:
        old = earlier.get(session["id"])
        requests = session["requests"] - _requests(old)
        facts = [count(requests, "request")]
        if compactions := session["windows"] - (old["windows"] if old else 1):
            facts.append(count(compactions, "new window"))
        facts += _contract(session["id"])
        if alerts := session["alert_count"] - (old["alert_count"] if old else 0):
            facts.append(count(alerts, "ALERT"))
        short = one_line(session["id"][:8])
        lines.append(f"{', '.join(facts)}. See `standfast show {short}`.")
    more = len(told) - _MOST_SESSIONS
    return lines + ([f"And {more} more: see `standfast sessions`."] if more > 0 else [])


def _contract(session: str) -> list[str]:
    try:
        report = call(show_session, session)
    except StandfastError:
        return []  # the agent's exit code and the way to resume matter more
    in_force = [entry for entry in report["entries"] if entry["in_force"]]
    quoted, likely = sum(map(only_quoted, in_force)), len(report["likely_rules"])
    facts = [f"{count(len(in_force) - quoted, 'entry', 'entries')} in force"]
    facts += [f"{count(quoted, 'other statement')} quoted"] if quoted else []
    return facts + ([f"{count(likely, 'likely rule')} to confirm"] if likely else [])


def _requests(session: SessionSummary | None) -> int:
    return session["requests"] if session else 0
