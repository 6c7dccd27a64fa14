"""Read one user turn: what was typed, what was pasted, and how long each statement matters."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from heapq import nlargest
from operator import itemgetter

from ledger.contract.entry import Kind
from ledger.language.cutting import cues
from ledger.language.cutting.turn import Piece, cut
from ledger.language.questions import closing_question, is_answer
from ledger.language.ranking.ranker import Odds, Ranker, trained
from ledger.language.statements import MAX_STATEMENT_CHARS, Span, Statement

__all__ = ["Ranked", "Reading", "closing_question", "read_turn", "read_with"]


# Both come from cross-validation on the training data; see docs/ranker.md.
STANDING_FROM = 0.55
PASSING_BELOW = 0.07

_FIRM_WEIGHT, _BAN_WEIGHT = 0.6, 0.4
_RULE_OR_GOAL_FROM = 0.8
_FEW_DOUBTFUL = 6
_MAX_BRIEF_CHARS = 24_000
_PLACES_IN_A_BRIEF = 40
_PLACES_IN_A_DOCUMENT = 4
_MAX_EXAMPLE_CHARS = 300
_HEADING = re.compile(
    rf"(?:[^\s{cues.CJK}]{{1,16}} ){{0,3}}[^\s{cues.CJK}]{{1,16}}|[{cues.CJK}]{{1,6}}[:：]?"
)
_MARKUP = re.compile(
    r"[\s\ufeff\u200b,，;；、.。!！?？…:：#*+•·▪◦●–—()（）\[\]\dxa-h一二三四五六七八九十①-⑳-]*"
)


@dataclass(frozen=True, slots=True)
class Ranked:
    statement: Statement
    kind: Kind
    score: float
    """From 0 to 1: how likely it must still hold many turns later."""
    passing: bool
    """Surely a question, a one-off command, a spent permission or small talk. Its kind is "said"."""
    answers: bool
    """A short answer, which needs the question before it as context."""


@dataclass(frozen=True, slots=True)
class Reading:
    statements: tuple[Ranked, ...]
    pasted: tuple[Span, ...]
    """Logs, code and quotations, and whatever lay past the limits: left to the archive."""


def read_turn(text: str) -> Reading:
    """Cut a turn into statements and rank them, in time linear in its length."""
    return read_with(trained(), text)


def read_with(ranker: Ranker, text: str) -> Reading:
    pieces = cut(text, ranker.separates)
    typed = _typed(text, list(_in_context(text, pieces, list(ranker.odds(text, pieces)))))

    statements: list[Ranked] = []
    covered: list[Span] = []
    for number, (piece, odds) in enumerate(typed):
        following = typed[number + 1][0] if number + 1 < len(typed) else None
        kind = _kind(odds)
        if kind in ("rule", "acceptance"):
            piece = _with_example(text, piece, following.start if following else len(text))
            piece = _with_antecedent(text, piece, *typed[number - 1]) if number else piece
        covered.append((piece.start, piece.end))
        statement = piece.statement(text)
        # "Constraints:" says nothing alone, and every item below carries it.
        if piece.introduces and following and following.lead and kind != "goal" and _is_heading(statement):
            continue
        passing = odds.lasting < PASSING_BELOW
        answers = number < 2 and not piece.lead and is_answer(statement.text)
        statements.append(Ranked(statement, kind, min(round(odds.lasting, 3), 1.0), passing, answers))
    return Reading(tuple(statements), tuple(_gaps(text, covered)))


def _kind(odds: Odds) -> Kind:
    # Doubt between a rule and a goal is no reason to call it neither.
    either = odds.standing + odds.goal >= _RULE_OR_GOAL_FROM
    if odds.standing >= STANDING_FROM or (either and odds.standing > odds.goal):
        return "acceptance" if odds.acceptance > odds.rule else "rule"
    return "goal" if either or odds.goal == max(odds) else "said"


def _is_heading(statement: Statement) -> bool:
    return _HEADING.fullmatch(statement.text) is not None


def _in_context(text: str, pieces: list[Piece], odds: list[Odds]) -> Iterator[tuple[Piece, Odds]]:
    """Correct each statement's odds by what surrounds it."""
    leads = {piece.end: own for piece, own in zip(pieces, odds, strict=True) if piece.introduces}
    asking = sum(own.one_off == max(own) for own in odds)
    for piece, own in zip(pieces, odds, strict=True):
        # "Never do this" sounds like a notice, but with no request about it, it is the user's own.
        if not asking and not piece.handed and cues.DIRECTIVE.match(text, piece.start):
            own = own._replace(rule=own.rule + own.quoted, quoted=0.0)
        # The training data is rich in decoys with these words, so the model trusts them too little.
        others_ask = asking - (own.one_off == max(own)) > 0
        if not (piece.handed or piece.doubtful or (others_ask and own.quoted == max(own))):
            own = _towards_rule(own, _plainness(text[piece.start : piece.end]))
        # The file names under "Never touch these:" are rules, though they do not sound like any.
        lead = leads.get(piece.lead[1]) if piece.lead else None
        if lead and lead.standing >= STANDING_FROM:
            own = Odds(*((mine + its) / 2 for mine, its in zip(own, lead, strict=True)))
        yield piece, own


def _plainness(statement: str) -> float:
    return (
        _FIRM_WEIGHT if cues.FIRM.match(statement) else _BAN_WEIGHT if cues.FORBIDS.match(statement) else 0.0
    )


def _towards_rule(own: Odds, weight: float) -> Odds:
    if not weight or own.standing >= STANDING_FROM:
        return own
    scaled = Odds(*(share * (1 - weight) for share in own))
    return scaled._replace(rule=scaled.rule + weight)


def _typed(text: str, judged: list[tuple[Piece, Odds]]) -> list[tuple[Piece, Odds]]:
    """The more of a paste reads like prose, the more it takes for a sentence in it to count as typed."""
    few = sum(piece.doubtful for piece, _ in judged) <= _FEW_DOUBTFUL
    brief = len(text) <= _MAX_BRIEF_CHARS
    typed, contenders = [], []
    for piece, odds in judged:
        alone = (piece.start, piece.end) == (piece.passage.start, piece.passage.end)
        binding = cues.BINDING.search(text, piece.start, piece.end)
        opens_binding = binding is not None and binding.start() == piece.start
        if not piece.doubtful or (few and not piece.sifted):
            foreign = (piece.handed or piece.doubtful) and odds.quoted == max(odds)
            if not foreign or odds.lasting >= PASSING_BELOW:
                typed.append((piece, odds))
        elif (opens_binding and alone) or (brief and piece.passage.item):
            if odds.lasting >= PASSING_BELOW:
                typed.append((piece, odds))
        elif _kind(odds) != "said" and (binding or alone or cues.DIRECTIVE.match(text, piece.start)):
            contenders.append((opens_binding + alone / 2 + odds.standing, piece, odds))
    places = _PLACES_IN_A_BRIEF if brief else _PLACES_IN_A_DOCUMENT
    typed += [(piece, odds) for _, piece, odds in nlargest(places, contenders, key=itemgetter(0))]
    return sorted(typed, key=lambda pair: pair[0].start)


def _with_example(text: str, piece: Piece, limit: int) -> Piece:
    """A rule such as "Start each file with:" takes in the short block of code that follows it."""
    if text[piece.end - 1] not in ":：" or limit - piece.end > _MAX_EXAMPLE_CHARS:
        return piece
    example = text[piece.end : limit].rstrip()
    fits = piece.end + len(example) - piece.start <= MAX_STATEMENT_CHARS
    return replace(piece, end=piece.end + len(example)) if fits and not _is_markup(example) else piece


def _with_antecedent(text: str, piece: Piece, before: Piece, its: Odds) -> Piece:
    """ "Don't touch it" keeps the remark before it as context."""
    adjacent = before.passage is piece.passage and piece.start - before.end < 4
    if piece.lead or not adjacent or _kind(its) != "said":
        return piece
    points_back = cues.POINTS_BACK.match(text, piece.start, piece.end)
    return replace(piece, lead=(before.start, before.end)) if points_back else piece


def _is_markup(gap: str) -> bool:
    return gap.isspace() or (len(gap) <= 24 and _MARKUP.fullmatch(gap) is not None)


def _gaps(text: str, covered: list[Span]) -> Iterator[Span]:
    start = 0
    for left, right in [*covered, (len(text), len(text))]:
        if not _is_markup(gap := text[start:left]):
            yield left - len(gap.lstrip()), start + len(gap.rstrip())
        start = right
