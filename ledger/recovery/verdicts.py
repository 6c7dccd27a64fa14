"""The auditor's question: which entries are meant, and whether the model could see each at a given time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from ledger.language.masking import mask
from ledger.language.terms import terms
from ledger.recovery.outcomes import Outcome
from ledger.sessions.entry import Carried, Entry
from ledger.sessions.events import Pin
from ledger.text import comparable
from ledger.words import STATUSES

Verdict = Literal[
    "native", "pinned", "absent", "unanswered", "unconfirmed", "retired", "not_yet", "passing", "no_request"
]

_NEAR = 0.6
"""The share of the asked words that an entry must hold to be offered when none holds them all."""


class Turn(NamedTuple):
    """One turn request, as its record has it."""

    id: int
    number: int
    window: int
    carried: Mapping[str, Carried]
    pins: tuple[int, ...]
    outcome: Outcome
    at: float


class Answer(NamedTuple):
    verdict: Verdict
    words: str
    pin: int | None = None
    last_read: Turn | None = None
    """Where the last turn had no answer: the answered one before it, if that held the entry."""


def fitting(entries: Iterable[Entry], rule: str) -> Iterator[tuple[Entry, float]]:
    """The entries that `rule` may mean, each with its fit: 2 for an id of it, 1 for all the words, or their share."""
    phrase, words = comparable(rule), terms(rule.replace("-", " "))
    for entry in entries:
        text = f"{entry.context} {entry.question} {entry.text}"
        declared = (entry.origin.id, str(entry.origin), str(entry.origin).split()[0]) if entry.origin else ()
        if phrase in (name.lower() for name in (entry.id, *declared)):
            yield entry, 2
        elif phrase in comparable(text):
            yield entry, 1
        elif words and (share := len(words & terms(text.replace("-", " "))) / len(words)) >= _NEAR:
            yield entry, share


def verdict_at(entry: Entry, until: int, turns: Sequence[Turn], pins: Mapping[int, Pin]) -> Answer:
    """Whether a model read an entry in the last turn up to a time in milliseconds.

    `turns` are those up to then, latest first, back to the last one that a model answered.
    """
    if int(entry.at * 1000) > until:
        came = "been typed" if entry.source == "typed" else "reached this session"
        return Answer("not_yet", f"No: it had not {came} yet.")
    if not turns:
        return Answer("no_request", "The session had sent the model no turn by then.")
    last, changes = turns[0], [change for change in entry.history if int(change.at * 1000) <= until]
    retired = changes[-1] if changes and changes[-1].status != "active" else None
    since = f" It was {STATUSES[retired.status]} after that request." if retired else ""
    if last.carried.get(entry.id) == "absent":
        return Answer("absent", f"No: it was in force, but the model could not see it.{since}")
    if _holds(last, entry):
        return _yes(entry, last, pins, since) if last.outcome.answered else _only_sent(entry, turns, since)
    if retired:
        return Answer(
            "retired", f"It was no longer in force: {STATUSES[retired.status]} ({mask(retired.reason)})."
        )
    if entry.passing:
        return Answer("passing", "It was read as a question or a one-off, so it was not tracked.")
    # The first release kept nothing of what steering carried, and a turn may leave before an earlier one is read.
    if (changes[-1].at if changes else entry.at) < last.at and not entry.excerpt:
        return Answer("unconfirmed", "Unknown: the record of the last turn does not tell whether it held it.")
    return Answer("not_yet", "No: it was not in force at the last turn by then.")


def _holds(turn: Turn, entry: Entry) -> bool:
    return turn.carried.get(entry.id) in ("native", "pinned")


def _yes(entry: Entry, turn: Turn, pins: Mapping[int, Pin], since: str) -> Answer:
    way = turn.carried[entry.id]
    carrying = (number for number in reversed(turn.pins) if entry.id in pins[number].entries)
    pin = next(carrying, None) if way == "pinned" else None
    how = f"pin {pin} carried it" if way == "pinned" else "the user's own message was in front of the model"
    partial = f" That request {turn.outcome.words}." if turn.outcome.name == "partial" else ""
    return Answer(way, f"Yes: {how}.{partial}{since}", pin)


def _only_sent(entry: Entry, turns: Sequence[Turn], since: str) -> Answer:
    last, holding = turns[0], [turn for turn in turns if _holds(turn, entry)]
    read = holding[-1] if holding[-1].outcome.answered else None
    since += (
        f" A model last read it in window {read.window}, in the request with id {read.id}." if read else ""
    )
    if last.outcome.name != "failed":
        words = f"Unknown: it was sent, but that request {last.outcome.words}."
        return Answer("unconfirmed", words + since, last_read=read)
    # A plain no would mislead where a model may have read it earlier in the same window.
    if any(turn.window == last.window and turn.outcome.name != "failed" for turn in holding):
        words = f"Only sent: the last request by then {last.outcome.words}."
    else:
        words = f"No: it was sent, but that request {last.outcome.words}, and no model answered it."
    return Answer("unanswered", words + since, last_read=read)
