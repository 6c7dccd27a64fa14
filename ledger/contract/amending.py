"""Finds the words without which a revision such as "make that 300" means nothing."""

import re

from ledger.contract.entry import Entry
from ledger.language.terms import terms
from ledger.sessions.session import Session

_POINTS_BACK = re.compile(
    r"\b(?:that|it|this|those|them|instead)\b|改[成为到用]|换[成为]|那个|这个", re.IGNORECASE
)


def amended(session: Session) -> dict[str, str]:
    """For each such entry in force, the last wording in its line of revisions that could stand alone."""
    replaced = {
        entry.history[-1].by: entry
        for entry in session.entries.values()
        if entry.status == "superseded" and not entry.history[-1].unseen
    }
    found = {}
    for entry in session.in_force():
        new = entry
        while (old := replaced.pop(new.id, None)) and _leans_on(new, old):
            new, found[entry.id] = old, f"{old.context} {old.text}".strip()
    return found


def _leans_on(new: Entry, old: Entry) -> bool:
    subject = terms(old.text)
    return bool(_POINTS_BACK.search(new.text)) and (
        2 * len(subject & terms(new.text)) <= len(subject) or bool(_POINTS_BACK.search(old.text))
    )
