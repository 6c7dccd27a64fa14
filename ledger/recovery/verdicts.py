"""The auditor's question: which entries are meant, and whether the model could see each at a given time."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from ledger.language.masking import mask
from ledger.language.terms import terms
from ledger.sessions.entry import Carried, Entry

Verdict = Literal["native", "pinned", "absent", "retired", "not_yet", "passing", "no_request"]

_NEAR = 0.6
"""The share of the asked words that an entry must hold to be offered when none holds them all."""


def fitting(entries: Iterable[Entry], rule: str) -> Iterator[tuple[Entry, float]]:
    """The entries that `rule` may mean, each with its fit: 2 for its id, 1 for all the words, or their share."""
    phrase, words = _plain(rule), terms(rule.replace("-", " "))
    for entry in entries:
        text = f"{entry.context} {entry.question} {entry.text}"
        if phrase == entry.id.lower():
            yield entry, 2
        elif phrase in _plain(text):
            yield entry, 1
        elif words and (share := len(words & terms(text.replace("-", " "))) / len(words)) >= _NEAR:
            yield entry, share


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split())


def verdict_at(
    entry: Entry, until: int, last: Mapping[str, Carried] | None, pin: int | None
) -> tuple[Verdict, str]:
    """Whether the model could see an entry at a time in milliseconds, given what the `last` turn had carried."""
    if int(entry.at * 1000) > until:
        return "not_yet", "No: it had not been said yet."
    if last is None:
        return "no_request", "The session had sent the model no turn by then."
    changes = [change for change in entry.history if int(change.at * 1000) <= until]
    retired = changes[-1] if changes and changes[-1].status != "active" else None
    since = f" It was {retired.status} after that request." if retired else ""
    match last.get(entry.id):
        case "native":
            return "native", f"Yes: the user's own message was in front of the model.{since}"
        case "pinned":
            return "pinned", f"Yes: pin {pin} carried it.{since}"
        case "absent":
            return "absent", f"No: it was in force, but the model could not see it.{since}"
    if retired:
        return "retired", f"It was no longer in force: {retired.status} ({mask(retired.reason)})."
    if entry.passing:
        return "passing", "It was read as a question or a one-off, so it was not tracked."
    return "not_yet", "No: it came into force after the last turn, and no request had carried it yet."
