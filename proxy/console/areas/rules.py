"""The rules that are kept for a project, and the forms that keep, add and remove them."""

from ledger.contract.keeping import root_of
from ledger.errors import NotAllowed
from ledger.language.masking import mask
from ledger.text import count
from proxy.console.area import Area, Outcome, Values, Visit, undo
from proxy.operations import rules as kept
from proxy.operations.rules import Kept

area = Area()


@area.page("/rules")
def rules(visit: Visit) -> Values:
    access = visit.access
    projects = kept.list_projects(access)
    project = visit["project"] or next(iter(projects), "")
    if visit["session"]:
        project = root_of(access.read(visit["session"]))
    return {
        "project": project,
        "projects": list(dict.fromkeys([*projects, project])),
        "kept": [rule for rule in kept.list_rules(access) if rule["project"] in (project, "")],
        "suggestions": kept.suggest_rules(access, project, project, project) if project else [],
    }


@area.change("/rules")
def add_rule(visit: Visit) -> Outcome:
    return _outcome([kept.add_rule(visit.access, visit["project"], visit["text"])])


@area.change("/sessions/{session}/rules/keep")
def keep_rules(visit: Visit) -> Outcome:
    return _outcome(kept.keep_rules(visit.access, visit["session"], visit.ticked()))


@area.change("/rules/keep")
def keep_suggested(visit: Visit) -> Outcome:
    """Each tick names a session and one of its rules."""
    ticked: dict[str, list[str]] = {}
    for session, _, entry in (name.partition("-") for name in visit.ticked()):
        ticked.setdefault(session, []).append(entry)
    if not ticked:
        raise NotAllowed("Tick the rules that you want to keep.")
    return _outcome(
        [
            rule
            for session, entries in ticked.items()
            for rule in kept.keep_rules(visit.access, session, entries, visit["project"])
        ]
    )


@area.change("/rules/remove")
def remove_rules(visit: Visit) -> Outcome:
    removed = kept.remove_rules(visit.access, [visit.number(f"ticked-{name}") for name in visit.ticked()])
    return {
        "message": "The rule is no longer kept."
        if len(removed) == 1
        else f"{len(removed)} rules are no longer kept."
    }


def _outcome(rules: list[Kept]) -> Outcome:
    new, project = [rule["number"] for rule in rules if rule["new"]], mask(rules[0]["project"])
    if not new:
        return {"message": f"That is kept for {project} already."}
    back = undo("/rules/remove", **{f"ticked-{number}": number for number in new})
    return {"message": f"Kept {count(len(new), 'rule')} for every session in {project}."} | back
