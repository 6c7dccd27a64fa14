"""Makes a turn's statements from its pieces and the encoder's odds. In order, they spell the whole turn."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import TYPE_CHECKING

from ledger.guards.rules import is_a_hold, is_lasting_ban, points_back
from ledger.language.cutting.cues import POINTS_BACK
from ledger.language.cutting.parts import PASTE_CHARS, ends_of, splits_a_credential
from ledger.language.cutting.pastes import Look, look_of
from ledger.language.cutting.sentences import Span, trimmed
from ledger.language.cutting.turn import Piece, cut
from ledger.language.odds import Odds, Row, odds
from ledger.language.plain import is_about_finishing, may_be_a_rule, plain_kind
from ledger.sessions.entry import LIKELY_FROM, Kind, Turn

if TYPE_CHECKING:
    from ledger.language.tokens import Token

# Chosen on the development authors: see docs/measurements.md.
STANDS_FROM = 0.75
RULE_FROM = 0.2
ITEM_FROM = 0.8
CONDITION_FROM = 0.6
GOAL_FROM = 0.2
ONCE_FROM = 0.8
PASTED_FROM = 0.85
PLAIN_FROM = 0.25

_FEW_WORDS = 30
_FEW_PARTS = 9
_GOAL_CHARS = 400
_BAN_CHARS = 200
_PROSE_PASTE_CHARS = 600
"""Prose may be the user's own after all, so more of it is kept than of a log."""
_UNREAD = Odds(*[0.0] * len(Odds._fields))
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|[。！？\n]")
_HEADING = re.compile(r"(?:\S{1,16} ){0,5}\S{1,16}[:：]\**|(?:\S{1,16} ){0,2}[^\s.!。！]{1,10}")


@dataclass(frozen=True, slots=True)
class Statement:
    start: int
    end: int
    kind: Kind = "said"
    score: float = 0.0
    """How likely it still binds at the end of the session."""
    lead: Span | None = None
    """A list item's lead-in, or the statement that "it" points to."""
    once: bool = False
    pasted: bool = False
    cut: int = 0
    """How many pasted characters before it are left to the archive."""
    odds: Odds = _UNREAD


class Scores:
    """The encoder's outputs, by offsets in the turn's text."""

    def __init__(self, windows: Iterable[tuple[list["Token"], list[Row]]]) -> None:
        judged = [pair for window in windows for pair in zip(*window, strict=True) if pair[0].start >= 0]
        self._starts, self._ends = [t.start for t, _ in judged], [t.end for t, _ in judged]
        self._rows = [row for _, row in judged]

    def of(self, start: int, end: int) -> Odds:
        rows = self._within(start, end)
        return odds(rows) if rows else _UNREAD

    def separates(self, span: Span) -> bool:
        return any(odds([row]).starts > 0.5 for row in self._within(*span))

    def _within(self, start: int, end: int) -> list[Row]:
        return self._rows[bisect_right(self._ends, start) : bisect_left(self._starts, end)]


def unlabelled(turn: Turn) -> list[Statement]:
    return statements_of(turn, Scores(()))


def statements_of(turn: Turn, scores: Scores) -> list[Statement]:
    text, found = turn.text, []
    ends = list(accumulate(len(part.text) for part in turn.parts))
    for part, end in zip(turn.parts, ends, strict=True):
        start = end - len(part.text)
        if part.pasted:
            found.append(Statement(*trimmed(text, start, end), pasted=True, cut=part.cut))
        else:
            for piece in cut(text, (start, end), lambda at: scores.separates(at) or _opens_a_ban(text, at)):
                if not piece.lead and found and _points_back(text, found[-1], piece):
                    piece = piece._replace(lead=(found[-1].start, found[-1].end))
                after_paste = len(turn.parts) <= _FEW_PARTS and _follows_machine_text(text, piece, start)
                before_paste = not piece.start and len(turn.parts) > 1 and not text[piece.end : end].strip()
                found.append(_named(text, piece, scores, beside_paste=after_paste or before_paste))
    found = list(_with_pastes_clipped(text, list(_with_context(text, found))))
    return _with_goal([statement for statement in found if text[statement.start : statement.end].strip()])


def _named(text: str, piece: Piece, scores: Scores, *, beside_paste: bool) -> Statement:
    own = scores.of(piece.start, piece.end)
    said = Statement(piece.start, piece.end, score=round(own.stands, 3), lead=piece.lead, odds=own)
    # "Constraints:" says nothing alone, and each item below carries it.
    if piece.introduces and _HEADING.fullmatch(text, piece.start, piece.end):
        return said
    words = f"{text[slice(*piece.lead or (0, 0))]} {text[piece.start : piece.end]}".strip()
    # The names under "Never touch these:" sound like no rule at all.
    may_bind = bool(piece.lead) or max(own.stands, own.rule) >= PLAIN_FROM
    lead = scores.of(*piece.lead) if piece.lead else None
    # The encoder takes whatever stands beside a log for more of it, but people do type a rule there.
    # A bare path looks pasted too, so an item of a list goes by its lead-in.
    typed = beside_paste or (lead or own).pasted < 0.5
    if typed and (beside_paste or may_bind) and (plain := plain_kind(words)):
        return replace(said, kind=plain, score=max(said.score, STANDS_FROM))
    # The encoder takes a curt ban for a pasted one, but a short turn of one line is no paste.
    typed = typed or (len(text) <= _GOAL_CHARS and "\n" not in text.strip())
    if typed and is_lasting_ban(words) and not _in_a_hold(text, piece):
        return replace(said, kind="rule", score=max(said.score, STANDS_FROM))
    if own.stands < LIKELY_FROM:
        # A few words that open a turn may be typed, and the mark would say that they were not.
        opens = not piece.start and piece.end <= _FEW_WORDS
        return replace(said, pasted=own.pasted >= PASTED_FROM and not opens, once=own.once >= ONCE_FROM)
    if own.pasted >= 0.5:
        return said
    if own.acceptance >= CONDITION_FROM and is_about_finishing(words):
        return replace(said, kind="acceptance")
    return replace(said, kind="rule") if _lasts(own, lead) and may_be_a_rule(words) else said


def _lasts(own: Odds, lead: Odds | None) -> bool:
    # What is likelier to be the request than to last is left to become the goal.
    if own.goal > max(own.stands, 0.5):
        return False
    # Any item of a list sounds somewhat like a rule, even a symptom.
    if lead and max(own.stands, lead.stands) < ITEM_FROM:
        return False
    return own.rule >= RULE_FROM or (own.stands >= STANDS_FROM and own.acceptance < CONDITION_FROM)


def _opens_a_ban(text: str, joint: Span) -> bool:
    """A rule must not take the request before it into the list."""
    return is_lasting_ban(_SENTENCE_END.split(text[joint[1] - 1 : joint[1] + _BAN_CHARS], 1)[0])


def _points_back(text: str, before: Statement, piece: Piece) -> bool:
    near = not before.pasted and piece.start - before.start <= _BAN_CHARS
    return near and points_back(text[before.start : before.end], text[piece.start : piece.end])


def _in_a_hold(text: str, piece: Piece) -> bool:
    """The "for now" of a sentence may have been cut from its ban."""
    before = _SENTENCE_END.split(text[max(piece.start - _BAN_CHARS, 0) : piece.start])[-1]
    return is_a_hold(before, _SENTENCE_END.split(text[piece.start : piece.end + _BAN_CHARS], 1)[0])


def _follows_machine_text(text: str, piece: Piece, part_start: int) -> bool:
    if part_start and not text[part_start : piece.start].strip():
        return True
    above, _, own_line = text[max(piece.start - PASTE_CHARS, 0) : piece.start].rpartition("\n")
    previous = above.rstrip().rpartition("\n")[2].strip()
    return not own_line and bool(previous) and look_of(previous) is Look.MACHINE


def _with_context(text: str, found: list[Statement]) -> Iterator[Statement]:
    """A rule is listed alone, so it needs what its words point to."""
    taken = None
    for before, own, after in zip([None, *found], found, [*found[1:], None], strict=False):
        if own is taken:
            continue
        if own.kind != "said":
            adjacent = before and before.kind == "said" and not before.pasted and own.start - before.end < 4
            if before and adjacent and not own.lead and POINTS_BACK.match(text, own.start, own.end):
                own = replace(own, lead=(before.start, before.end))
            # "Start each file with:" takes in the short block of code that follows it.
            whole = after and after.pasted and not any(s.cut for s in found if s.start >= after.start)
            if after and whole and text[own.end - 1] in ":：":
                own, taken = replace(own, end=after.end), after
        yield own


def _with_pastes_clipped(text: str, found: list[Statement]) -> Iterator[Statement]:
    """A run of pasted statements becomes one, or its two ends."""
    for pasted, group in groupby(found, lambda statement: statement.pasted):
        run = list(group)
        if not pasted:
            yield from run
            continue
        start, end = run[0].start, run[-1].end
        gaps = [number for number, statement in enumerate(run) if statement.cut]
        prose = sum(s.end - s.start for s in run if s.odds is not _UNREAD)
        most = _PROSE_PASTE_CHARS if 2 * prose > end - start else PASTE_CHARS
        # Each end must be verbatim, so neither reaches across what was cut before.
        head = text[start : run[gaps[0] - 1].end if gaps else end]
        tail = text[run[gaps[-1]].start if gaps else start : end]
        if gaps or end - start > most:
            head, tail = _shortened_ends(head, tail, most)
        if not gaps and end - start <= len(head) + len(tail):
            yield Statement(start, end, pasted=True)
            continue
        left_out = end - start - len(head) - len(tail) + sum(statement.cut for statement in run)
        yield Statement(*trimmed(text, start, start + len(head)), pasted=True)
        yield Statement(*trimmed(text, end - len(tail), end), pasted=True, cut=left_out)


def _shortened_ends(head: str, tail: str, most: int) -> tuple[str, str]:
    """An end stays whole if the cut would hide a credential from masking."""
    if len(head) > 2 * most // 3:
        shorter = ends_of(head, most)[0]
        head = head if splits_a_credential(head, 0, len(shorter)) else shorter
    if len(tail) > most // 3:
        shorter = ends_of(tail, most)[1]
        tail = tail if splits_a_credential(tail, len(tail) - len(shorter), len(tail)) else shorter
    return head, tail


def _with_goal(found: list[Statement]) -> list[Statement]:
    """The likeliest request, with the sentences around it that only explain it."""

    def open_to(number: int) -> bool:
        return (
            0 <= number < len(found)
            and found[number].kind == "said"
            and not (found[number].pasted or found[number].once or found[number].odds.pasted >= 0.5)
        )

    first = max(filter(open_to, range(len(found))), key=lambda number: found[number].odds.goal, default=None)
    if first is None or found[first].odds.goal < GOAL_FROM:
        return found
    last = first

    def joins(number: int) -> bool:
        if not open_to(number) or found[number].score >= LIKELY_FROM:
            return False
        return (
            max(found[number].end, found[last].end) - min(found[number].start, found[first].start)
            <= _GOAL_CHARS
        )

    while joins(first - 1):
        first -= 1
    while joins(last + 1):
        last += 1
    score = max(statement.score for statement in found[first : last + 1])
    goal = replace(found[first], end=found[last].end, kind="goal", score=score)
    return [*found[:first], goal, *found[last + 1 :]]
