"""The auditor's question: which entries are meant, and whether the model could see each at a given time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from ledger.language.masking import mask
from ledger.language.terms import terms
from ledger.recovery.outcomes import Outcome
from ledger.sessions.entry import Carried, Entry
from ledger.sessions.events import Pin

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


class Answer(NamedTuple):
    verdict: Verdict
    words: str
    turn: Turn | None = None
    """The turn on which it rests."""
    pin: int | None = None


def fitting(entries: Iterable[Entry], rule: str) -> Iterator[tuple[Entry, float]]:
    """The entries that `rule` may mean, each with its fit: 2 for an id of it, 1 for all the words, or their share."""
    phrase, words = _plain(rule), terms(rule.replace("-", " "))
    for entry in entries:
        text = f"{entry.context} {entry.question} {entry.text}"
        declared = (entry.origin.id, str(entry.origin), str(entry.origin).split()[0]) if entry.origin else ()
        if phrase in (name.lower() for name in (entry.id, *declared)):
            yield entry, 2
        elif phrase in _plain(text):
            yield entry, 1
        elif words and (share := len(words & terms(text.replace("-", " "))) / len(words)) >= _NEAR:
            yield entry, share


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split())


def verdict_at(entry: Entry, until: int, turns: Sequence[Turn], pins: Mapping[int, Pin]) -> Answer:
    """Whether the model could see an entry at a time in milliseconds.

    `turns` are those up to then, latest first, back to the last one that a model answered.
    """
    last = turns[0] if turns else None
    if int(entry.at * 1000) > until:
        return Answer("not_yet", "No: it had not been said yet.", last)
    if last is None:
        return Answer("no_request", "The session had sent the model no turn by then.")
    changes = [change for change in entry.history if int(change.at * 1000) <= until]
    retired = changes[-1] if changes and changes[-1].status != "active" else None
    since = f" It was {retired.status} after that request." if retired else ""
    if last.carried.get(entry.id) == "absent":
        return Answer("absent", f"No: it was in force, but the model could not see it.{since}", last)
    # What a model read in an earlier window says nothing of this one.
    read = turns[-1] if turns[-1].outcome.answered and turns[-1].window == last.window else None
    if read and _holds(read, entry) and (entry.id in last.carried or not retired):
        return _yes(entry, read, last, pins, since)
    if sent := [turn for turn in turns if _holds(turn, entry) and not turn.outcome.answered]:
        if unsure := next((turn for turn in sent if turn.outcome.name != "failed"), None):
            words = f"Unknown: it was sent, but that request {unsure.outcome.words}."
            return Answer("unconfirmed", words + _before(entry, turns[-1]) + since, unsure)
        words = f"No: it was sent, but that request {sent[0].outcome.words}, and no model answered it."
        return Answer("unanswered", words + _before(entry, turns[-1]) + since, sent[0])
    if retired:
        return Answer(
            "retired", f"It was no longer in force: {retired.status} ({mask(retired.reason)}).", last
        )
    if entry.passing:
        return Answer("passing", "It was read as a question or a one-off, so it was not tracked.", last)
    words = "No: it came into force after the last turn, and no request had carried it yet."
    return Answer("not_yet", words, last)


def _holds(turn: Turn, entry: Entry) -> bool:
    return turn.carried.get(entry.id) in ("native", "pinned")


def _yes(entry: Entry, read: Turn, last: Turn, pins: Mapping[int, Pin], since: str) -> Answer:
    way = read.carried[entry.id]
    carrying = (number for number in reversed(read.pins) if entry.id in pins[number].entries)
    pin = next(carrying, None) if way == "pinned" else None
    how = f"pin {pin} carried it" if way == "pinned" else "the user's own message was in front of the model"
    if read is not last:
        words = (
            f"As of the last answered request (id {read.id}), yes: {how}.{since} "
            f"The latest one by then (id {last.id}) {last.outcome.words}."
        )
        return Answer(way, words, read, pin)
    partial = f" That request {read.outcome.words}." if read.outcome.name == "partial" else ""
    return Answer(way, f"Yes: {how}.{partial}{since}", read, pin)


def _before(entry: Entry, earlier: Turn) -> str:
    if not (earlier.outcome.answered and _holds(earlier, entry)):
        return ""
    return f" A model last read it in window {earlier.window}, in the request with id {earlier.id}."
