"""Knows a turn that comes back in another form, clipped or without the client's stamp, so that it teaches once."""

from collections.abc import Iterable
from functools import cache
from itertools import chain, islice

from msgspec import Struct

from ledger.contract.entry import Change, Entry
from ledger.prompt import HISTORY, SUMMARIES, Prompt
from ledger.sessions.alignment import NEW, Alignment
from ledger.sessions.events import EntryChanged, EntryRelabelled, EntryRestated, StampSeen
from ledger.sessions.rewording import (
    Stamp,
    is_cut_from,
    says_clipped,
    stamp_like,
    stamps_around,
    unstamped,
    without_numbers,
)
from ledger.sessions.session import Session
from ledger.turns.tools import Tools

NOT_THE_USERS = "the client wrote it, not the user"
_TURNS_COMPARED = 256
_LONGEST_SEARCHED = 100_000


class Repeat(Struct, frozen=True):
    turn: int
    """The item that it repeats."""
    misread: bool = False
    """A stamp was taken for the user's words in that turn, or the other way round."""


def find_repeats(session: Session, prompt: Prompt, alignment: Alignment, tools: Tools) -> dict[int, Repeat]:
    """By position. It notes the stamps that they reveal, and adds them to what the alignment has as rewritten."""
    numbers, items = alignment.numbers, prompt.items
    added = range(alignment.shared, len(numbers))
    new = [p for p in added if numbers[p] == NEW and (items[p].role == "user" or items[p].doubtful)]
    present = set(numbers)
    in_place = {position: number for number, position in alignment.rewritten.items()}
    # Nobody types ahead of a reply, a summary or something that the session has seen.
    past = max(
        (p for p in added if items[p].role in HISTORY and (numbers[p] != NEW or items[p].role != "user")),
        default=-1,
    )

    @cache
    def text_of(number: int) -> str:
        # Where no content is kept, the entries are all that is left of a turn.
        return tools.archived(session, number) or "\n".join(e.text for e in session.said_at(number))

    def missing_turns() -> Iterable[int]:
        earlier = range(len(session.roles) - 1, -1, -1)
        return islice(
            (n for n in earlier if session.roles[n] == "user" and n not in present), _TURNS_COMPARED
        )

    repeats: dict[int, Repeat] = {}
    for position in new:
        text = items[position].text
        if position > past and not (len(text) <= _LONGEST_SEARCHED and says_clipped(text)):
            continue
        same_place = [in_place[position]] if position in in_place else []
        # While the agent works, only the client can have changed a number in the message.
        if same_place and position == new[-1] and _differ_in_stamp(session, text, text_of(same_place[0])):
            repeats[position] = Repeat(same_place[0])
            continue
        turn = next((n for n in chain(same_place, missing_turns()) if is_cut_from(text, text_of(n))), None)
        if turn is None:
            continue
        misread = False
        if turn >= session.turn_item and unstamped(text_of(turn), session.stamps).strip() != text.strip():
            misread = _note(session, stamps_around(text, text_of(turn)), prompt, position)
        repeats[position] = Repeat(turn, misread)

    # A stamp may be a message of its own, just ahead of the user's.
    old, before_last = alignment.old, len(numbers) - 2
    if len(old) > 1 and old[-1] in present and old[-2] not in present and session.roles[old[-2]] == "user":
        stamps = [stamp_like(f"\n{text_of(old[-2])}")] if past < before_last and before_last in new else []
        if stamps and not stamps[0].taken_from(items[before_last].text.strip()):
            repeats[before_last] = Repeat(old[-2], _note(session, stamps, prompt, past))
    for position, repeat in repeats.items():
        if repeat.turn in old and not any(item.role in SUMMARIES for item in items[position:]):
            alignment.rewritten.setdefault(repeat.turn, position)
    return repeats


def _differ_in_stamp(session: Session, text: str, earlier: str) -> bool:
    own, earlier = (without_numbers(unstamped(one, session.stamps).strip()) for one in (text, earlier))
    return own == earlier


def _note(session: Session, stamps: list[Stamp], prompt: Prompt, after: int) -> bool:
    """Whether what has left a message now stands at the end of the request. Otherwise it was clipped."""
    latest = [item.text.strip() for item in prompt.items[after + 1 :][-2:] if item.role != "assistant"]
    if not stamps or not all(any(stamp.taken_from(text) != text for text in latest) for stamp in stamps):
        return False
    for stamp in stamps:
        if stamp not in session.stamps:
            session.emit(StampSeen(stamp))
    return True


def take_repeat(session: Session, repeat: Repeat, text: str, number: int, now: float) -> bool:
    """Note which entries the model can still read in it. True if it has words that were never taught."""
    own = unstamped(text, session.stamps)
    shown = " ".join(without_numbers(own).split())
    unread = own
    for entry in session.said_at(repeat.turn):
        if " ".join(without_numbers(entry.text).split()) in shown:
            session.emit(EntryRestated(entry.id, number))
            unread = unread.replace(entry.text, "")
        elif (
            repeat.misread and entry.item >= min(repeat.turn, session.turn_item) and entry.status == "active"
        ):
            demote(session, entry, now)
            session.emit(EntryChanged(entry.id, Change("undone", NOT_THE_USERS, now, session.turns)))
    return repeat.misread and any(map(str.isalpha, unread))


def demote(session: Session, entry: Entry, now: float) -> None:
    if entry.kind != "said":
        change = Change(entry.status, NOT_THE_USERS, now, session.turns)
        session.emit(EntryRelabelled(entry.id, "said", entry.score, entry.passing, change))
