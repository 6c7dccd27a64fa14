"""What `standfast run` says about the sessions when the agent has ended."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ledger.errors import StandfastError
from ledger.text import count
from proxy.cli.calling import call
from proxy.cli.launch.modes import Modes, named
from proxy.operations.sessions import SessionReport, SessionSummary, show_session
from proxy.terminal import one_line

Sessions = Sequence[SessionSummary]

_MOST_SESSIONS = 5
_MOST_BREACHES = 3


def summary(
    before: Sessions, after: Sessions, project: str, agent: str, why: str, again: str, asked: Modes
) -> Iterator[str]:
    """`why` explains an agent from which nothing arrived, and `again` is the command that resumes it."""
    earlier = {s["id"]: s for s in before}
    grown = [s for s in after if s["requests"] > (earlier[s["id"]]["requests"] if s["id"] in earlier else 0)]
    sessions = [s for s in grown if s["project"] == project]
    if not sessions:
        # A session keeps its first folder, so an older one from elsewhere may be this agent's, or another's.
        sessions = [s for s in grown if s["id"] in earlier and earlier[s["id"]]["relation"] != "side"]
        if not sessions:
            yield f"No model request arrived from {agent} for this folder. If it made any, {why}"
            return
        yield f"Requests arrived only for sessions begun in other folders. Unless {agent} resumed one, {why}"
    # Titles and the like count only as a sign that traffic arrived.
    sessions = [s for s in sessions if s["relation"] != "side"] or sessions
    for session in sessions[:_MOST_SESSIONS]:
        yield from _describe(session, earlier.get(session["id"]), asked)
    if len(sessions) > _MOST_SESSIONS:
        yield f"And {len(sessions) - _MOST_SESSIONS} more: see `standfast sessions`."
    yield f"Resume through the proxy, or your rules are not put back: {again}"


def _describe(session: SessionSummary, old: SessionSummary | None, asked: Modes) -> Iterator[str]:
    facts = [count(session["requests"] - (old["requests"] if old else 0), "request")]
    if compactions := session["windows"] - (old["windows"] if old else 1):
        facts.append(count(compactions, "new context window"))
    alerts = session["alert_count"] - (old["alert_count"] if old else 0)
    with suppress(StandfastError):  # the agent's exit code and the way to resume matter more
        report = call(show_session, session["id"])
        facts += _contract(report, asked)
        # An agent that prints only its last message shows nothing of a call that was stopped before it.
        breaches = [a["message"] for a in report["alerts"][-alerts:] if alerts and a["kind"] == "violation"]
        yield from map(one_line, list(dict.fromkeys(breaches))[-_MOST_BREACHES:])
    facts += [count(alerts, "ALERT")] if alerts else []
    yield f"{', '.join(facts)}. See `standfast show {session['id'][:8]}`."


def _contract(report: SessionReport, asked: Modes) -> list[str]:
    in_force = [entry for entry in report["entries"] if entry["in_force"]]
    rules = sum(entry["kind"] in ("rule", "acceptance") for entry in in_force)
    quoted, likely = len(in_force) - rules, len(report["likely_rules"])
    facts = [f"{count(rules, 'rule')} in force"]
    facts += [f"{count(quoted, 'other statement')} quoted"] if quoted else []
    # A header of the agent's own, or a way to the proxy that `run` did not lay, has other modes.
    had: dict[str, object] = dict(report.get("modes") or asked)
    if unmet := {key: mode for key, mode in asked.items() if had[key] != mode}:
        facts.append(f"WITHOUT {named(unmet)} in its last turn")
    return facts + ([f"{count(likely, 'likely rule')} to confirm"] if likely else [])
