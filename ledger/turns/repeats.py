"""Recognises a turn that comes back in another form, clipped or without the client's stamp, so that it teaches once."""

from itertools import chain, islice

from msgspec import Struct

from ledger.prompt import HISTORY, SUMMARIES, Prompt
from ledger.sessions.alignment import NEW, Alignment
from ledger.sessions.entry import Change, Entry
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
    renumbered: bool = False
    """It is that turn whole, with other numbers in its stamp."""


def find_repeats(session: Session, prompt: Prompt, alignment: Alignment, tools: Tools) -> dict[int, Repeat]:
    """The repeats by position. It records the stamps that they reveal, and marks them as rewritten in `alignment`."""
    numbers, items = alignment.numbers, prompt.items
    added = range(alignment.shared, len(numbers))
    new = [
        p
        for p in added
        if numbers[p] == NEW
        and (items[p].role == "user" or (items[p].doubtful and items[p].role != "result"))
    ]
    if not new:
        return {}
    # Nobody types ahead of a reply, a summary or something that the session has seen.
    history = (p for p in reversed(added) if items[p].role in HISTORY)
    past = next((p for p in history if numbers[p] != NEW or items[p].role != "user"), -1)
    search, repeats = _Search(session, prompt, alignment, tools), {}
    for position in new:
        text, repeat = items[position].text, None
        if position < past or (len(text) <= _LONGEST_SEARCHED and says_clipped(text)):
            repeat = search.earlier_turn(position, is_latest=position == new[-1])
        elif past >= 0:
            repeat = search.stamp_message(position)
        if not repeat:
            continue
        repeats[position] = repeat
        if repeat.turn in alignment.old and not any(item.role in SUMMARIES for item in items[position:]):
            alignment.rewritten.setdefault(repeat.turn, position)
    return repeats


class _Search:
    def __init__(self, session: Session, prompt: Prompt, alignment: Alignment, tools: Tools) -> None:
        self.session, self.items, self.alignment, self.tools = session, prompt.items, alignment, tools
        self.present = set(alignment.numbers)
        self._texts: dict[int, str] = {}

    def earlier_turn(self, position: int, *, is_latest: bool) -> Repeat | None:
        session, text = self.session, self.items[position].text
        in_place = [number for number, at in self.alignment.rewritten.items() if at == position]
        # While the agent works, only the client can have changed a number in the message.
        if in_place and is_latest and self._form(text) == self._form(self._text(in_place[0])):
            return Repeat(in_place[0], renumbered=True)
        earlier = range(len(session.archive.roles) - 1, -1, -1)
        missing = (n for n in earlier if session.archive.roles[n] == "user" and n not in self.present)
        turns = chain(in_place, islice(missing, _TURNS_COMPARED))
        turn = next((number for number in turns if is_cut_from(text, self._text(number))), None)
        if turn is None:
            return None
        if (
            turn < session.contract.turn_item
            or unstamped(self._text(turn), session.windows.stamps).strip() == text.strip()
        ):
            return Repeat(turn)
        # What has left the message is a stamp if it now ends the request. Otherwise it was clipped.
        stamps = stamps_around(text, self._text(turn))
        latest = [item.text.strip() for item in self.items[position + 1 :][-2:] if item.role != "assistant"]
        if not stamps or not all(any(stamp.taken_from(one) != one for one in latest) for stamp in stamps):
            return Repeat(turn)
        return self._stamped(turn, stamps)

    def stamp_message(self, position: int) -> Repeat | None:
        """One of the last request's two closing messages has left it, and one like it stands in that place now."""
        session, ending, back = self.session, self.alignment.old[-2:], position - len(self.items)
        gone = [number for number in ending if number not in self.present]
        if (
            back < -len(ending)
            or len(ending) < 2
            or gone != [ending[back]]
            or session.archive.roles[gone[0]] != "user"
        ):
            return None
        answered = max(self.present) >= self.alignment.view.taken
        beside = all(session.archive.roles[number] in ("user", "result") for number in ending)
        if not (answered and beside) or gone[0] in self.alignment.rewritten:
            return None
        stamp = stamp_like(f"\n{self._text(gone[0])}")
        is_stamp = stamp.opening and not stamp.taken_from(self.items[position].text.strip())
        return self._stamped(gone[0], [stamp]) if is_stamp else None

    def _stamped(self, turn: int, stamps: list[Stamp]) -> Repeat:
        for stamp in stamps:
            if stamp not in self.session.windows.stamps:
                self.session.emit(StampSeen(stamp))
        return Repeat(turn, misread=True)

    def _form(self, text: str) -> str:
        return without_numbers(unstamped(text, self.session.windows.stamps).strip())

    def _text(self, turn: int) -> str:
        if turn not in self._texts:
            # Where no content is kept, the entries are all that is left of a turn.
            kept = self.tools.archived(self.session, turn)
            self._texts[turn] = kept or "\n".join(entry.text for entry in self.session.contract.said_at(turn))
        return self._texts[turn]


def take_repeat(session: Session, repeat: Repeat, text: str, number: int, now: float) -> bool:
    """Note which entries the model can still read in it. True if it has words that were never taught."""
    own = unstamped(text, session.windows.stamps)
    shown = " ".join(own.split())
    unread = own
    for entry in session.contract.said_at(repeat.turn):
        if repeat.renumbered or " ".join(entry.text.split()) in shown:
            session.emit(EntryRestated(entry.id, number))
            unread = unread.replace(entry.text, "")
        elif (
            repeat.misread
            and entry.item >= min(repeat.turn, session.contract.turn_item)
            and entry.status == "active"
        ):
            demote(session, entry, now)
            session.emit(EntryChanged(entry.id, Change("undone", NOT_THE_USERS, now, session.contract.turns)))
    return repeat.misread and any(map(str.isalpha, unread))


def demote(session: Session, entry: Entry, now: float) -> None:
    if entry.kind != "said":
        change = Change(entry.status, NOT_THE_USERS, now, session.contract.turns)
        session.emit(EntryRelabelled(entry.id, "said", entry.score, entry.passing, change))
