"""A session's rules, conditions and goal, and the forms that change them."""

from ledger.sessions.entry import Kind
from proxy.console.area import Area, Outcome, Values, Visit, about_session, edited
from proxy.operations import contract as edits
from proxy.operations import guards
from proxy.operations.contract import evidence_items, preview_pin, why_entry

_KINDS: tuple[Kind, ...] = ("rule", "acceptance", "goal", "said")
_NEXT = "The model is told with the next request."

area = Area()


@area.page("/sessions/{session}/contract")
def contract(visit: Visit) -> Values:
    session, values = about_session(visit)
    pin = preview_pin(visit.access, session)
    return values | {"pin": pin, "proofs": evidence_items(visit.access, session)}


@area.page("/sessions/{session}/entries/{entry}")
def entry(visit: Visit) -> Values:
    session, values = about_session(visit)
    why = why_entry(visit.access, session, visit["entry"])
    return values | {"why": why, "proofs": evidence_items(visit.access, session)}


@area.change("/sessions/{session}/entries")
def add_entry(visit: Visit) -> Outcome:
    added = edits.add_entry(visit.access, visit["session"], visit["text"], visit.choice("kind", _KINDS))
    return {"message": f"{added['id']} is in force. {_NEXT}"}


@area.change("/sessions/{session}/entries/{entry}/edit")
def edit_entry(visit: Visit) -> Outcome:
    old = edits.why_entry(visit.access, visit["session"], visit["entry"])["entry"]
    text, kind = edited(visit["text"], old["text"]), visit.choice("kind", _KINDS)
    if text is None and kind == old["kind"]:
        return {"message": "Nothing was changed."}
    new = edits.edit_entry(visit.access, visit["session"], old["id"], text, kind)
    return {"message": f"{new['id']} supersedes {old['id']}. {_NEXT}"}


@area.change("/sessions/{session}/entries/{entry}/drop")
def drop_entry(visit: Visit) -> Outcome:
    dropped = edits.drop_entry(visit.access, visit["session"], visit["entry"])
    return {"message": f"{dropped['id']} is no longer in force. You can restore it below."}


@area.change("/sessions/{session}/entries/{entry}/restore")
def restore_entry(visit: Visit) -> Outcome:
    restored = edits.restore_entry(visit.access, visit["session"], visit["entry"])
    return {"message": f"{restored['id']} is in force. {_NEXT}"}


def _ticked(visit: Visit) -> list[str]:
    return [name.removeprefix("ticked-") for name in visit.values if name.startswith("ticked-")]


@area.change("/sessions/{session}/confirm")
def confirm_entries(visit: Visit) -> Outcome:
    confirmed = edits.confirm_entries(visit.access, visit["session"], _ticked(visit))
    return {"message": f"Confirmed {', '.join(entry['id'] for entry in confirmed)}."}


@area.change("/sessions/{session}/dismiss")
def dismiss_entries(visit: Visit) -> Outcome:
    dismissed = edits.dismiss_entries(visit.access, visit["session"], _ticked(visit))
    return {"message": f"Dismissed {', '.join(entry['id'] for entry in dismissed)}. The words stay quoted."}


@area.change("/sessions/{session}/pins")
def switch_pins(visit: Visit) -> Outcome:
    switch = visit.choice("switch", ("on", "off"))
    edits.switch_pins(visit.access, visit["session"], switch == "on")
    return {"message": f"New pins are {switch} in this session."}


@area.change("/sessions/{session}/entries/{entry}/guard")
def switch_guard(visit: Visit) -> Outcome:
    switch = visit.choice("switch", ("on", "off"))
    (entry,) = guards.switch_guards(visit.access, visit["session"], [visit["entry"]], switch == "on")
    return {"message": f"The guard of {entry['id']} is {switch} in this session. Its words stay pinned."}
