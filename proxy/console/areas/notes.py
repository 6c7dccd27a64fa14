"""A session's notes and checkpoints."""

from proxy.console.area import Area, Outcome, Values, Visit, about_session, edited, paged
from proxy.operations import recovery
from proxy.operations.recovery import list_checkpoints, list_notes

_CHECKPOINTS = 10

area = Area()


@area.page("/sessions/{session}/notes")
def notes(visit: Visit) -> Values:
    session, values = about_session(visit)
    offset = visit.number("offset")
    checkpoints = list_checkpoints(visit.access, session)[::-1][offset:]
    values |= paged("checkpoints", checkpoints, _CHECKPOINTS, offset)
    return values | {"notes": list_notes(visit.access, session)}


@area.change("/sessions/{session}/notes/edit")
def edit_note(visit: Visit) -> Outcome:
    old = recovery.note_versions(visit.access, visit["session"], visit["name"])[-1]

    def lines(name: str, shown: list[str]) -> list[str] | None:
        typed = edited(visit[name], "\n".join(shown))
        return None if typed is None else [line.strip() for line in typed.splitlines() if line.strip()]

    new = recovery.write_note(
        visit.access,
        visit["session"],
        old["name"],
        text=edited(visit["text"], old["text"]),
        decisions=lines("decisions", old["decisions"]),
        risks=lines("risks", old["risks"]),
        next_step=edited(visit["next_step"], old["next_step"]),
        version=visit.number("version"),
    )
    return {"message": f"Saved as version {new['version']}."}


@area.change("/sessions/{session}/notes/delete")
def delete_note(visit: Visit) -> Outcome:
    recovery.delete_note(visit.access, visit["session"], visit["name"])
    return {"message": "The note is out of every later checkpoint."}
