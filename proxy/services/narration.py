"""What the log says: one readable line for each event that matters.

It quotes nothing from a session, not even its name: a log is copied to places that `forget` cannot reach.
"""

import logging
from collections.abc import Sequence

from ledger.prompt import Reply
from ledger.sessions import events as ev
from ledger.sessions.session import Session
from ledger.text import count
from ledger.words import CAUSES, PINS
from proxy.log import log
from proxy.pipeline.attempt import Attempt, UpstreamReply

_ALERTS = {
    "absent": "the model cannot see every rule in force",
    "unsupported_claim": "the agent says that it is done, and the evidence does not show it",
    "violation": "a tool call breaks a rule",
    "secret": "something that looks like a credential went to the provider",
    "missed_words": "words that the user typed into a tool's result may have been missed",
    "untraced": "a summary cannot be traced to one session, so no earlier rule is carried",
    "scaffold": "the model has lost instructions, a tool or a file that it had before",
    "control": "a `standfast:` line failed",
    "policy": "a policy has a fault",
    "adopted": "an adopted file has changed",
    "unreadable": "a request was forwarded as sent, with no pin",
    "reader": "a message could not be searched for rules, so it is only quoted",
    "degraded": "a request may have gone unrecorded",
}
_MOST_IDS = 8


def log_events(session: Session, events: Sequence[ev.Event]) -> None:
    for event in events:
        if line := _line(session, event):
            level = logging.WARNING if isinstance(event, ev.Alerted) else logging.INFO
            extra = {"session": session.id, "user": session.user, "event": type(event).__name__}
            fields = {"fields": {"alert": event.kind}} if isinstance(event, ev.Alerted) else {}
            log.log(level, "%s", line, extra=extra | fields)


def log_request(attempt: Attempt, upstream_reply: UpstreamReply, reply: Reply) -> None:
    """Only the JSON log has this line. It holds no path, header or text."""
    client = attempt.client
    fields = {
        "request": attempt.id or None,
        "dialect": client.dialect.name,
        "transport": client.transport,
        "kind": attempt.kind,
        "status": upstream_reply.status,
        "added_ms": round(1000 * max(upstream_reply.forwarded - client.arrived, 0), 2),
        "input_tokens": reply.usage.input,
        "output_tokens": reply.usage.output,
    }
    extra = {"session": attempt.session, "user": client.user, "event": "Relayed", "fields": fields}
    log.info("relayed a request", extra=extra)


def _line(session: Session, event: ev.Event) -> str | None:
    match event:
        case ev.SessionOpened(relation="main"):
            return f"new session ({event.client})"
        case ev.SessionOpened(relation="fork" | "subagent"):
            kind = "fork" if event.relation == "fork" else "sub-agent"
            return f"new {kind} of {event.parent[:8] or 'an unknown session'}"
        # A sliding client opens a window with every request; only the first is logged.
        case ev.WindowOpened() if (
            event.cause != "sliding" or session.windows.opened[event.number - 1].cause != "sliding"
        ):
            return f"context window {event.number}: {CAUSES[event.cause]}"
        case ev.Pinned(pin=pin):
            what = [_ids(pin.entries), f"{' '.join(pin.retired)} retired" if pin.retired else ""]
            size = "~" * pin.estimated + count(pin.tokens, "token")
            return f"pinned {', '.join(filter(None, what)) or 'a note'} ({PINS[pin.kind]}, {size})"
        case ev.PinsSwitched():
            return f"pins switched {'on' if event.on else 'off'}"
        case ev.Alerted():
            about = f" ({_ids(event.entries)})" if event.entries else ""
            meaning = _ALERTS.get(event.kind, "something needs a look")
            return f"ALERT: {meaning}{about}. See `standfast show {session.id[:8]}`."
    return None


def _ids(entries: Sequence[str]) -> str:
    more = f" and {len(entries) - _MOST_IDS} more" if len(entries) > _MOST_IDS else ""
    return " ".join(sorted(entries[:_MOST_IDS])) + more
