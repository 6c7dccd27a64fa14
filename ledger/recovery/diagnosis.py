"""Says which layer failed in a session, and why an entry did or did not reach the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Literal

from ledger.contract.quoting import quotable
from ledger.recovery.notes import describe
from ledger.recovery.verdicts import Turn
from ledger.sessions.entry import Carried, Entry, who
from ledger.sessions.session import Session
from ledger.text import count
from ledger.turns.claims import shortfall, unproven
from ledger.words import KINDS

Layer = Literal["contract", "checkpoint", "evidence", "scaffold"]
Severity = Literal["failed", "warning"]

LAYERS: tuple[Layer, ...] = ("contract", "checkpoint", "evidence", "scaffold")
_MOST_NAMED = 10


@dataclass(frozen=True, slots=True)
class Finding:
    layer: Layer
    severity: Severity
    what: str
    remedy: str


def diagnose(session: Session, turns: Sequence[Turn]) -> list[Finding]:
    answered = [turn for turn in turns if turn.outcome.answered]
    return [
        *_unanswered(turns),
        *_contract(session, answered),
        *_checkpoint(session, answered),
        *_evidence(session),
        *_scaffold(session),
    ]


def _named(names: Sequence[object]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(str, names[:_MOST_NAMED])) + more


def _remedy(session: Session) -> str:
    full = any(pin.omitted for pin in session.pins.by_number.values())
    why = obstacle(switched_off=not session.pins.on, full=full, refused=bool(session.pins.refused))
    return why[0].upper() + why[1:]


def _unanswered(turns: Sequence[Turn]) -> Iterator[Finding]:
    """A failure that a later answer has made good is no finding, nor is one request that is still under way."""
    since = list(takewhile(lambda turn: not turn.outcome.answered, reversed(turns)))
    if since and (since[1:] or since[0].outcome.name != "pending" or len(turns) == 1):
        what = (
            f"No model is known to have read the last {count(len(since), 'turn') if since[1:] else 'turn'}. "
            f"The latest (id {since[0].id}) {since[0].outcome.words}."
        )
        yield Finding("contract", "warning", what, f"`standfast audit show {since[0].id}` has the details.")


def _contract(session: Session, turns: Sequence[Turn]) -> Iterator[Finding]:
    lacking = [(turn, [name for name, how in turn.carried.items() if how == "absent"]) for turn in turns]
    lacking = [(turn, names) for turn, names in lacking if names]
    if lacking:
        absent = list(dict.fromkeys(name for _, names in lacking for name in names))
        binding = any(session.contract.entries[name].kind != "said" for name in absent)
        what = (
            f"The model could not see {_named(absent)} on {len(lacking)} of {len(turns)} answered turns, "
            f"from request {lacking[0][0].number} (id {lacking[0][0].id}) in window {lacking[0][0].window}."
        )
        yield Finding("contract", "failed" if binding else "warning", what, _remedy(session))
    carried = {turn.number: turn.carried for turn in turns}
    for alert in [alert for alert in session.alerts if alert.kind == "violation"][-_MOST_NAMED:]:
        unseen = any(carried.get(alert.request, {}).get(name) == "absent" for name in alert.entries)
        remedy = (
            "The rule was not in the model's context then."
            if unseen
            else "The call never ran, so there is nothing to undo."
            if alert.stopped
            else "The model had the rule and broke it. Check what it did, and restrict the tool in the client."
        )
        yield Finding("contract", "failed", alert.message, remedy)
    for entry, other in conflicts(session):
        what = f"{entry} and {other} may conflict, and both are in force."
        yield Finding("contract", "warning", what, "Drop one with `standfast contract drop`.")


def conflicts(session: Session) -> list[tuple[str, str]]:
    standing = {entry.id: entry for entry in session.contract.in_force()}
    return [(e.id, other) for e in standing.values() for other in e.conflicts if other in standing]


def _checkpoint(session: Session, turns: Sequence[Turn]) -> Iterator[Finding]:
    stating = {number for number, pin in session.pins.by_number.items() if pin.checkpoint}
    reached = {turn.window for turn in turns if stating.intersection(turn.pins)}
    lost, empty = [], []
    for before, window in pairwise(session.windows.opened):
        if window.cause == "sliding":
            continue
        if not describe(window.checkpoint, session.id):
            empty += [before.number] * ("call" in session.archive.roles[before.item : window.item])
        elif window.number not in reached and any(turn.window == window.number for turn in turns):
            lost.append(window.number)
    if lost:
        what = (
            f"A record of the work so far was written and never reached the model in window {_named(lost)}."
        )
        yield Finding("checkpoint", "failed", what, _remedy(session))
    if empty:
        what = f"Window {_named(empty)} closed after tool calls with no file, check, plan or note on record."
        remedy = "Give the agent standfast's MCP tools, and ask it to keep a note of its progress."
        yield Finding("checkpoint", "warning", what, remedy)


def _evidence(session: Session) -> Iterator[Finding]:
    claimed = session.work.claims[-1] if session.work.claims else None
    for entry in unproven(session):
        if claimed and claimed.verdict == "unsupported" and entry.id in claimed.unproven:
            what = f"The agent said that it was done (message {claimed.item}), but {shortfall(entry)}."
            remedy = 'Ask for the proof. With `gate = "enforce"` the agent is sent back by itself.'
            yield Finding("evidence", "failed", what, remedy)
        elif entry.evidence != "open":
            yield Finding("evidence", "warning", f"{shortfall(entry)}.", "Have the check run again.")
    if claimed and claimed.unshown:
        what = f"The agent said that checks had passed (message {claimed.item}), and no result shows that."
        yield Finding("evidence", "failed", what, "Ask it to run them.")
    if claimed and claimed.verdict == "unchecked":
        what = "The agent said that it was done, and there was no condition to check that against."
        yield Finding("evidence", "warning", what, 'State one, such as "Finish only when pytest passes".')


def _scaffold(session: Session) -> Iterator[Finding]:
    # A checkpoint's manifest is that of the window which it closes.
    manifests = [
        (w.number - 1, w.checkpoint.scaffold) for w in session.windows.opened[1:] if w.cause != "sliding"
    ]
    for (window, had), (_, has) in pairwise([*manifests, (session.windows.number, session.windows.scaffold)]):
        gone = [name for name in had if name not in has]
        if still := [name for name in gone if name not in session.windows.scaffold]:
            what = f"Window {window} had {_named(still)}, which the model has lacked since."
            yield Finding(
                "scaffold", "failed", what, "Reload it in the client, or `standfast adopt` the file."
            )
        if back := [name for name in gone if name in session.windows.scaffold]:
            what = f"Window {window + 1} lacked {_named(back)}, which has come back."
            yield Finding("scaffold", "warning", what, "Review what the agent did in that window.")


def provenance(entry: Entry) -> str:
    if entry.origin and entry.is_kept:
        return f"Kept for this project. It is number {entry.origin.declarer.binding} in `standfast rules`."
    if entry.origin:
        return f"{'Adopted' if entry.source == 'adopted' else 'Declared'} as {entry.origin}."
    if entry.source == "added":
        return f"Added on purpose, {f'after turn {entry.turn}' if entry.turn else 'before the first turn'}."
    place = f"in turn {entry.turn}, window {entry.window}"
    if entry.doubtful:
        return f"Sent {place}. The client may have written it, so it is only quoted."
    if entry.pasted:
        return f"Pasted {place}."
    kind = f"{'the' if entry.kind == 'goal' else 'a'} {KINDS[entry.kind]}"
    if entry.labelled_by in ("user", "model"):
        actor = next((change.actor for change in reversed(entry.history) if change.was), "")
        labeller = who(actor) if entry.labelled_by == "user" else "the extractor"
        return f"Typed {place}, and labelled {kind} by {labeller}."
    return f"Typed {place}, and read as {kind} with a score of {entry.score:.2f} out of 1."


def pinning(session: Session, entry: Entry, carried: Carried | None) -> str:
    """`carried` is how the last answered turn carried it, if it was in force by then."""
    if entry.status != "active":
        quoted = " A pin still quotes it within its turn." * (entry.source == "typed" and quotable(entry))
        return f"Not in force: {entry.history[-1].reason}.{quoted}"
    if entry.passing:
        return (
            "Only quoted: it was read as a question, a one-off command or small talk. "
            f"`standfast contract restore {entry.id}` makes it a rule."
        )
    visible = [session.pins.by_number[anchor.pin] for anchor in reversed(session.windows.view.anchors)]
    if carried == "native":
        return "Needs no pin yet: the model can still see the message that says it."
    if carried == "pinned":
        pin = next((pin for pin in visible if entry.id in pin.entries), None)
        return f"Pinned: pin {pin.number} carries it." if pin else "Pinned."
    switched_off = not session.pins.on and not entry.from_team
    if carried is None and not switched_off:
        return "It came after the last answered request, and reaches the model with the next."
    full = any(entry.id in pin.omitted for pin in visible)
    return f"Not pinned: {obstacle(switched_off=switched_off, full=full, refused=bool(session.pins.refused))}"


def obstacle(*, switched_off: bool, full: bool, refused: bool) -> str:
    """What kept something from the model, and the remedy."""
    if switched_off:
        return "pins are switched off in this session. `standfast pin --on` switches them on."
    if full:
        return "rules that rank higher filled the pin. Drop some, or raise `pin_budget`."
    if refused:
        return "the provider refused the pin. Try another role for it, with the setting `carrier`."
    return "the proxy is in observe mode, or the request had no place where its API allows a pin."
