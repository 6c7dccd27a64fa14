"""A session's rules, conditions and goal, and the forms that change them."""

from collections.abc import Sequence

from ledger.language.masking import mask
from ledger.sessions.entry import Kind
from ledger.store.content.search import fold
from ledger.text import count
from proxy.addresses import PREFIX
from proxy.console.area import Area, Outcome, Values, Visit, about_session, conflict, edited, undo
from proxy.operations import contract as edits
from proxy.operations import guards
from proxy.operations.sessions import EntryReport
from proxy.operations.users import server_modes

_KINDS: tuple[Kind, ...] = ("rule", "acceptance", "goal", "said")
_BINDING = ("rule", "acceptance")
_MOST_NAMED = 6

area = Area()


@area.page("/sessions/{session}/contract")
def contract(visit: Visit) -> Values:
    session, values = about_session(visit)
    words = fold(visit["q"]).replace('"', " ").split()

    def matches(entry: EntryReport) -> bool:
        text = fold(" ".join((entry["question"], entry["context"], entry["text"], entry["origin"])))
        return visit["kind"] in ("", entry["kind"]) and all(
            w in text or w == entry["id"].lower() for w in words
        )

    values["matching"] = {entry["id"] for entry in values["session"]["entries"] if matches(entry)}
    pin = edits.preview_pin(visit.access, session)
    proofs = edits.evidence_items(visit.access, session)
    return values | {"pin": pin, "proofs": proofs, "observing": _observing(visit)}


@area.page("/sessions/{session}/entries/{entry}")
def entry(visit: Visit) -> Values:
    session, values = about_session(visit)
    why = edits.why_entry(visit.access, session, visit["entry"])
    return values | {"why": why, "proofs": edits.evidence_items(visit.access, session)}


def _observing(visit: Visit) -> bool:
    return server_modes(visit.access).get("mode") == "observe"


def _told(visit: Visit, news: str) -> Outcome:
    if _observing(visit):
        return {"message": f"{news} standfast is only observing, so the model hears nothing of it."}
    if visit.access.read(visit["session"]).pins.on:
        return {"message": f"{news} The model is told with the next request."}
    return {
        "message": f"{news} New pins are off in this session, so the model hears nothing until you resume them."
    }


def _named(entries: Sequence[EntryReport]) -> str:
    ids = [entry["id"] for entry in entries]
    rest = f" and {count(len(ids) - _MOST_NAMED, 'other')}" if len(ids) > _MOST_NAMED else ""
    return ", ".join(ids[:_MOST_NAMED]) + rest


def _undo(visit: Visit, action: str, ids: Sequence[str]) -> Outcome:
    return undo(f"/sessions/{visit['session']}/{action}", **{f"ticked-{name}": "on" for name in ids})


def _chosen(visit: Visit) -> list[str]:
    return [visit["entry"]] if visit["entry"] else visit.ticked()


def _entries(visit: Visit) -> dict[str, Kind]:
    """The kind of each entry in force. Comparing two readings tells what a change did, and so what undoes it."""
    return {entry.id: entry.kind for entry in visit.access.read(visit["session"]).contract.in_force()}


@area.change("/sessions/{session}/entries")
def add_entry(visit: Visit) -> Outcome:
    before = _entries(visit)
    added = edits.add_entry(visit.access, visit["session"], visit["text"], visit.choice("kind", _KINDS))
    if added["id"] in before:
        return {"message": f"{added['id']} says that already."}
    # A new goal ends the task before it, which dropping the goal would not bring back.
    back = {} if added["kind"] == "goal" else _undo(visit, "drop", [added["id"]])
    return _told(visit, f"{added['id']} is in force.") | back


@area.change("/sessions/{session}/entries/{entry}/edit")
def edit_entry(visit: Visit) -> Outcome:
    old, before = edits.why_entry(visit.access, visit["session"], visit["entry"])["entry"], _entries(visit)
    text, kind = edited(visit["text"], old["text"]), visit.choice("kind", _KINDS)
    if text is None and kind == old["kind"]:
        return {"message": "Nothing was changed."}
    if (outdated := old["status"] != "active") and not visit["over"]:
        return _conflict(visit, old)
    new = edits.edit_entry(visit.access, visit["session"], old["id"], text, kind, restore=outdated)
    lasting = outdated or new["id"] in before or (kind == "goal" and old["kind"] != "goal")
    back = {} if lasting else _undo(visit, "restore", [old["id"]])
    return _told(visit, f"{new['id']} replaces {old['id']}.") | back


def _conflict(visit: Visit, old: EntryReport) -> Outcome:
    last = old["history"][-1]
    newer = last["by"] and edits.why_entry(visit.access, visit["session"], last["by"])["entry"]["text"]
    message = f"Not saved: {old['id']} was changed while you were editing ({mask(last['reason'])})."
    return conflict(message, newer or "", "Put mine in force instead", 1)


@area.change("/sessions/{session}/drop")
@area.change("/sessions/{session}/entries/{entry}/drop")
def drop_entries(visit: Visit) -> Outcome:
    dropped = edits.drop_entries(visit.access, visit["session"], _chosen(visit))
    return _told(visit, f"Dropped {_named(dropped)}.") | _undo(visit, "restore", [e["id"] for e in dropped])


@area.change("/sessions/{session}/restore")
@area.change("/sessions/{session}/entries/{entry}/restore")
def restore_entries(visit: Visit) -> Outcome:
    before = _entries(visit)
    restored = edits.restore_entries(visit.access, visit["session"], _chosen(visit))
    ids, replaced = [entry["id"] for entry in restored], sorted(before.keys() - _entries(visit).keys())
    if replaced:
        news = f"Restored {_named(restored)} in place of {', '.join(replaced)}."
        return _told(visit, news) | (_undo(visit, "restore", replaced) if len(ids) == 1 else {})
    back = {} if before.keys() & set(ids) else _undo(visit, "drop", ids)
    return _told(visit, f"Put {_named(restored)} in force.") | back


@area.change("/sessions/{session}/confirm")
def confirm_entries(visit: Visit) -> Outcome:
    before = _entries(visit)
    confirmed = edits.confirm_entries(visit.access, visit["session"], visit.ticked())
    raised = [entry["id"] for entry in confirmed if before.get(entry["id"]) == "said"]
    back = _undo(visit, "dismiss", raised) if raised else {}
    return {"message": f"Confirmed {_named(confirmed)}."} | back


@area.change("/sessions/{session}/dismiss")
def dismiss_entries(visit: Visit) -> Outcome:
    before, own = _entries(visit), visit.access.find(visit["session"]).user == visit.access.own
    dismissed = edits.dismiss_entries(visit.access, visit["session"], visit.ticked())
    # The others were only quoted before, as they are now.
    lowered = [entry["id"] for entry in dismissed if own and before.get(entry["id"]) in _BINDING]
    back = _undo(visit, "confirm", lowered) if lowered else {}
    return {"message": f"Dismissed {_named(dismissed)}. The words stay quoted."} | back


def _switched(visit: Visit, message: str) -> Outcome:
    back = undo(visit.path.removeprefix(PREFIX), switch="on" if visit["switch"] == "off" else "off")
    return {"message": message} | back


@area.change("/sessions/{session}/pins")
def switch_pins(visit: Visit) -> Outcome:
    switch = visit.choice("switch", ("on", "off"))
    edits.switch_pins(visit.access, visit["session"], switch == "on")
    return _switched(visit, f"New pins are {switch} in this session.")


@area.change("/sessions/{session}/entries/{entry}/guard")
def switch_guard(visit: Visit) -> Outcome:
    switch = visit.choice("switch", ("on", "off"))
    (entry,) = guards.switch_guards(visit.access, visit["session"], [visit["entry"]], switch == "on")
    return _switched(
        visit, f"The guard of {entry['id']} is {switch} in this session. Its words stay in force."
    )
