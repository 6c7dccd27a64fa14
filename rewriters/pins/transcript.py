"""The user's turns in a pin: whole and in order, and cut by rank only when the page is full."""

from collections.abc import Iterable, Mapping

from ledger.contract.quoting import Quoted, quotable
from ledger.language.masking import mask
from ledger.language.terms import terms
from ledger.sessions.entry import Entry
from ledger.turns.drafts import Draft
from rewriters.pins.page import Line, Page
from rewriters.wrapper import quote

_FOLLOW_UPS = 4
_RECENT_TURNS = 10
_RECENT_SHARE = 0.2
_USUAL_LENGTH = 30
"""Added to each length, so that a long remark must earn its room and a scrap does not win by being short."""
_AGE_WEIGHT = 0.5
_RELEVANCE = 0.5
_MOST_MISSES = 50


class Transcript:
    def __init__(self, draft: Draft, page: Page, headings: Mapping[str, str], listed: set[str]) -> None:
        self._draft, self._page, self._headings, self._listed = draft, page, headings, listed
        self._kept: dict[str, Entry] = {}
        self._opened: set[str] = set()
        # A turn that is typed again word for word stands only where it stood last.
        self._last = {_wording(turn): turn for turn in draft.turns}
        self._turns = sorted(self._last.values())

    def take_latest(self) -> None:
        """The request itself comes before what followed it, and its words before its pastes."""
        latest = [turn for turn in self._turns if self._section(turn) == "latest"]
        for turn in (*latest[:1], *latest[:0:-1][:_FOLLOW_UPS]):
            if not self._take(turn, turn.entries):
                for entry in sorted(turn.entries, key=lambda entry: (entry.kind != "goal", entry.pasted)):
                    self._take(turn, [entry])

    def finish(self, *, terse: bool) -> dict[str, Entry]:
        """Fill what room is left, put the turns on the page, and give the entries that they hold."""
        if terse:
            self._take_by_rank()
        else:
            for turn in self._turns:
                if not self._take(turn, turn.entries):
                    break
        self._withdraw_unexplained()
        for turn in filter(self._is_shown, self._turns):
            self._page.put(
                self._section(turn), Line(turn.spelled(self._kept, quote), turn.label, order=(turn.number, 0))
            )
        for turn in self._draft.turns:
            twins = zip(turn.entries, self._last[_wording(turn)].entries, strict=True)
            self._kept |= {entry.id: entry for entry, last in twins if last.id in self._kept}
        return self._kept

    def _take_by_rank(self) -> None:
        floor = (1 - _RECENT_SHARE) * self._page.characters
        for turn in reversed(self._turns[-_RECENT_TURNS:]):
            if self._page.characters - len(turn.text) >= floor:
                self._take(turn, turn.entries)

        def worth(place: int, entry: Entry) -> float:
            age = 1 - _AGE_WEIGHT * (1 - place / len(self._turns))
            own = terms(entry.text) if self._draft.topic else frozenset()
            relevance = _RELEVANCE * len(own & self._draft.topic) / (len(own) + 1)
            return (age * entry.score + relevance) / (_USUAL_LENGTH + len(entry.question) + len(entry.text))

        ranked = [
            (worth(place, entry), turn, entry)
            for place, turn in enumerate(self._turns)
            for entry in turn.entries
            if entry.id not in self._listed
        ]
        misses = 0
        for _, turn, entry in sorted(ranked, key=lambda one: one[0], reverse=True):
            # "drop tables" must not stand without the "Never:" above it.
            lead = [e for e in turn.entries if entry.context and entry.context in e.text and e is not entry]
            if (misses := misses + (not self._take(turn, [*lead[:1], entry]))) > _MOST_MISSES:
                break

    def _take(self, turn: Quoted, entries: Iterable[Entry]) -> bool:
        # A credential that spans two statements is masked only while they stand together.
        if mask(turn.text) != "".join(entry.before + mask(entry.text) for entry in turn.entries):
            entries = turn.entries
        added = {entry.id: entry for entry in entries if quotable(entry) and entry.id not in self._kept}
        if not added:
            return True
        section = self._section(turn)
        part = (
            turn.spelled(added, quote)
            if self._is_shown(turn)
            else f"{turn.label} {turn.spelled(added, quote)}\n"
        )
        if not self._page.spend(part if section in self._opened else f"\n{self._headings[section]}\n{part}"):
            return False
        self._kept |= added
        self._opened.add(section)
        return True

    def _withdraw_unexplained(self) -> None:
        """What a later turn retired would pass for standing if that turn had been cut."""
        offered = {entry.id for turn in self._turns for entry in turn.entries} - self._listed
        for entry in sorted(self._kept.values(), key=lambda entry: -entry.turn):
            by = entry.history[-1].by if entry.status in ("superseded", "revoked") else ""
            if by in offered and by not in self._kept:
                del self._kept[entry.id]

    def _is_shown(self, turn: Quoted) -> bool:
        return any(entry.id in self._kept for entry in turn.entries)

    def _section(self, turn: Quoted) -> str:
        latest = self._draft.latest
        return "latest" if latest is not None and turn.number >= latest else "turns"


def _wording(turn: Quoted) -> tuple[object, ...]:
    return tuple((entry.question, entry.text, entry.status) for entry in turn.entries)
