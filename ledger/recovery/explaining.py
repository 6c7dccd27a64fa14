"""Says in plain words where an entry came from, and why the model did or did not get it in a pin."""

from ledger.carried import Carried
from ledger.contract.entry import Entry
from ledger.contract.quoting import quotable
from ledger.sessions.session import Session


def provenance(entry: Entry) -> str:
    if entry.origin:
        return f"{'Adopted' if entry.source == 'adopted' else 'Declared'} as {entry.origin}."
    if entry.source == "added":
        return f"Added on purpose, {f'after turn {entry.turn}' if entry.turn else 'before the first turn'}."
    place = f"in turn {entry.turn}, window {entry.window}"
    if entry.doubtful:
        return f"Sent {place}. The client may have written it, so it ranks no higher than `said`."
    if entry.pasted:
        return f"Pasted {place}."
    if entry.labelled_by in ("user", "model"):
        who = "The user" if entry.labelled_by == "user" else "The extractor"
        return f"Typed {place}. {who} calls it `{entry.kind}`."
    return f"Typed {place}, and read as `{entry.kind}` with a score of {entry.score:.2f}."


def pinning(session: Session, entry: Entry, carried: Carried | None) -> str:
    """`carried` is how the last turn carried it, if it was in force by then."""
    if entry.status != "active":
        quoted = " A pin still quotes it within its turn." * (entry.source == "typed" and quotable(entry))
        return f"Not in force: it is {entry.status} ({entry.history[-1].reason}).{quoted}"
    if entry.passing:
        return (
            "Only quoted: it was read as a question, a one-off command or small talk. "
            f"`standfast contract restore {entry.id}` makes it a rule."
        )
    visible = [session.pins[anchor.pin] for anchor in reversed(session.view.anchors)]
    if carried == "native":
        return "Needs no pin yet: the model can still see the message that says it."
    if carried == "pinned":
        pin = next((pin for pin in visible if entry.id in pin.entries), None)
        return f"Pinned: {pin.kind} pin {pin.number} carries it." if pin else "Pinned."
    switched_off = not session.pins_on and not entry.from_team
    if carried is None and not switched_off:
        return "It came after the last request, and reaches the model with the next."
    full = any(entry.id in pin.omitted for pin in visible)
    return f"Not pinned: {obstacle(switched_off=switched_off, full=full, refused=bool(session.refused))}"


def obstacle(*, switched_off: bool, full: bool, refused: bool) -> str:
    """What kept something from the model, and the remedy."""
    if switched_off:
        return "pins are switched off in this session. `standfast pin --on` switches them on."
    if full:
        return "entries that rank higher filled the pin. Drop some, or raise `pin_budget`."
    if refused:
        return "the upstream refused the pin. Try another `carrier`."
    return "the proxy is in observe mode, or the request had no legal place for a pin."
