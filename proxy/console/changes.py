"""Each form is a function that makes its change and says what to tell the person."""

from collections.abc import Callable

from ledger.sessions.entry import Kind
from ledger.store.team.users import Role
from proxy.console.pages import Visit
from proxy.operations import contract, guards, recovery, users
from proxy.terminal import inert

Outcome = dict[str, str]
Change = Callable[[Visit], Outcome]

_KINDS: tuple[Kind, ...] = ("rule", "acceptance", "goal", "said")
_ROLES: tuple[Role, ...] = ("member", "auditor", "admin")
_NEXT = "The model is told with the next request."


def _edited(typed: str, shown: str) -> str | None:
    """None for a field that was left alone: it showed masked text, which must not replace the real one."""
    return None if typed.strip() == inert(shown).strip() else typed


def add_entry(visit: Visit) -> Outcome:
    added = contract.add_entry(visit.access, visit["session"], visit["text"], visit.choice("kind", _KINDS))
    return {"message": f"{added['id']} is in force. {_NEXT}"}


def edit_entry(visit: Visit) -> Outcome:
    old = contract.why_entry(visit.access, visit["session"], visit["entry"])["entry"]
    text, kind = _edited(visit["text"], old["text"]), visit.choice("kind", _KINDS)
    if text is None and kind == old["kind"]:
        return {"message": "Nothing was changed."}
    new = contract.edit_entry(visit.access, visit["session"], old["id"], text, kind)
    return {"message": f"{new['id']} supersedes {old['id']}. {_NEXT}"}


def drop_entry(visit: Visit) -> Outcome:
    dropped = contract.drop_entry(visit.access, visit["session"], visit["entry"])
    return {"message": f"{dropped['id']} is no longer in force. You can restore it below."}


def restore_entry(visit: Visit) -> Outcome:
    restored = contract.restore_entry(visit.access, visit["session"], visit["entry"])
    return {"message": f"{restored['id']} is in force. {_NEXT}"}


def _ticked(visit: Visit) -> list[str]:
    return [name.removeprefix("ticked-") for name in visit.values if name.startswith("ticked-")]


def confirm_entries(visit: Visit) -> Outcome:
    confirmed = contract.confirm_entries(visit.access, visit["session"], _ticked(visit))
    return {"message": f"Confirmed {', '.join(entry['id'] for entry in confirmed)}."}


def dismiss_entries(visit: Visit) -> Outcome:
    dismissed = contract.dismiss_entries(visit.access, visit["session"], _ticked(visit))
    return {"message": f"Dismissed {', '.join(entry['id'] for entry in dismissed)}. The words stay quoted."}


def switch_pins(visit: Visit) -> Outcome:
    switch = visit.choice("switch", ("on", "off"))
    contract.switch_pins(visit.access, visit["session"], switch == "on")
    return {"message": f"New pins are {switch} in this session."}


def switch_guard(visit: Visit) -> Outcome:
    switch = visit.choice("switch", ("on", "off"))
    (entry,) = guards.switch_guards(visit.access, visit["session"], [visit["entry"]], switch == "on")
    return {"message": f"The guard of {entry['id']} is {switch} in this session. Its words stay pinned."}


def edit_note(visit: Visit) -> Outcome:
    old = recovery.note_versions(visit.access, visit["session"], visit["name"])[-1]

    def lines(name: str, shown: list[str]) -> list[str] | None:
        typed = _edited(visit[name], "\n".join(shown))
        return None if typed is None else [line.strip() for line in typed.splitlines() if line.strip()]

    new = recovery.write_note(
        visit.access,
        visit["session"],
        old["name"],
        text=_edited(visit["text"], old["text"]),
        decisions=lines("decisions", old["decisions"]),
        risks=lines("risks", old["risks"]),
        next_step=_edited(visit["next_step"], old["next_step"]),
        version=visit.number("version"),
    )
    return {"message": f"Saved as version {new['version']}."}


def delete_note(visit: Visit) -> Outcome:
    recovery.delete_note(visit.access, visit["session"], visit["name"])
    return {"message": "The note is out of every later checkpoint."}


def add_user(visit: Visit) -> Outcome:
    user = users.add_user(visit.access, visit["name"], visit.choice("role", _ROLES))
    return {"message": f"Added {user['name']}.", "token": user["token"]}


def rotate_user(visit: Visit) -> Outcome:
    user = users.rotate_user(visit.access, visit["name"], visit.choice("role", _ROLES))
    return {"message": f"{user['name']} has a new token.", "token": user["token"]}


def revoke_user(visit: Visit) -> Outcome:
    return {"message": f"Revoked {users.revoke_user(visit.access, visit['name'])['name']}."}


CHANGES: dict[str, Change] = {
    "/sessions/{session}/entries": add_entry,
    "/sessions/{session}/entries/{entry}/edit": edit_entry,
    "/sessions/{session}/entries/{entry}/drop": drop_entry,
    "/sessions/{session}/entries/{entry}/restore": restore_entry,
    "/sessions/{session}/entries/{entry}/guard": switch_guard,
    "/sessions/{session}/confirm": confirm_entries,
    "/sessions/{session}/dismiss": dismiss_entries,
    "/sessions/{session}/pins": switch_pins,
    "/sessions/{session}/notes/edit": edit_note,
    "/sessions/{session}/notes/delete": delete_note,
    "/team/users": add_user,
    "/team/users/{name}/rotate": rotate_user,
    "/team/users/{name}/revoke": revoke_user,
}
