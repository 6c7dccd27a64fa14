"""What `standfast run` says when the agent has ended."""

from collections.abc import Sequence

from proxy.operations.sessions.reports import SessionSummary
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
    for session in [session for session in grown if session["relation"] != "side"] or grown:
        old = earlier.get(session["id"])
        requests = session["requests"] - _requests(old)
        facts = [count(requests, "request")]
        if compactions := session["windows"] - (old["windows"] if old else 1):
            facts.append(count(compactions, "new window"))
        facts.append(f"{count(session['in_force'], 'entry', 'entries')} in force")
        if alerts := session["alert_count"] - (old["alert_count"] if old else 0):
            facts.append(count(alerts, "ALERT"))
        short = one_line(session["id"][:8])
        lines.append(f"{', '.join(facts)}. See `standfast show {short}`.")
    more = len(lines) - _MOST_SESSIONS
    return lines[:_MOST_SESSIONS] + ([f"And {more} more: see `standfast sessions`."] if more > 0 else [])


def _requests(session: SessionSummary | None) -> int:
    return session["requests"] if session else 0
