"""Read a new turn for the changes that it asks for, before looking at what stands."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from ledger.language.revisions.clauses import MOST_WORDS, Clause, Word, cut, spelled_out
from ledger.language.revisions.words import cues, doubts, grammar

LONGEST_STATEMENT = 1000
MOST_STATEMENTS = 24
MOST_CLAUSES = 96
MOST_CHANGES = 16

Move = Literal[
    "withdraw",  # "forget the rule about X"
    "forget",  # "forget X"
    "undo",  # "scratch that"
    "permit",  # "you can X"
    "release",  # "no need to X any more"
    "narrow",  # "only X; the rest is fine"
    "swap",  # "make it X"
    "offer",  # "too slow; X will do"
    "report",  # "it is X now"
    "state",  # no sign of a change
    "keep",  # "that rule stays"
]
Limit = Literal["once", "exception"]
_T = TypeVar("_T")
_QUOTED = re.compile(
    r"\"[^\"]{1,300}\"|“[^“”]{1,300}”|「[^「」]{1,300}」|(?<!\w)'[^']{1,300}'(?!\w)|`[^`]{1,300}`"
    # Folding has made the closing mark of ‘…’ a plain one.
    r"|‘[^‘]{1,300}?'(?!\w)|«[^«»]{1,300}»|„[^„“]{1,300}“|『[^『』]{1,300}』"
)


@dataclass(frozen=True, slots=True)
class Mood:
    """What the turn as a whole shows."""

    reconsiders: bool  # "I changed my mind"
    corrects: bool  # that, or a mere "actually"
    reacts: bool  # that, or a complaint, or news
    lasting: bool  # "from now on"
    narrows: bool  # "too broad", "the rest"
    news: bool  # something has happened: "legal cleared it"
    recalled: tuple[Word, ...]  # the values that it quotes: "I said 1,000"
    defunct: tuple[Word, ...]  # what it says is gone: "Martin left"
    faulted: tuple[Word, ...]  # the values that it finds fault with: "PNG was wrong"


@dataclass(frozen=True, slots=True)
class Amendment:
    by: int
    move: Move
    clause: Clause
    mood: Mood
    subject: tuple[Word, ...]  # the clause's words, without the rejected ones
    rejected: tuple[Word, ...]  # the X of "instead of X"
    values: tuple[Word, ...]  # those on offer; in "move Monday's call to 3pm", Monday only says which call
    context: tuple[Word, ...]  # the words of the turn's other clauses
    new_task: tuple[Word, ...]  # those of a task that the turn set just before, which "it" would mean
    motivated: bool  # a clause with something to say comes before it
    limit: Limit | None  # it holds for one occasion or place, so it retires nothing


def changes(statements: Sequence[str]) -> list[Amendment]:
    """The changes in the first and last statements of a turn; a paste lies between them."""
    numbered = _ends(list(enumerate(statements)), MOST_STATEMENTS)
    spoken = {by: own_words(statement) for by, statement in numbered}
    turn = "\n".join(spoken.values())
    if doubts.DISOWNED.search(turn) or (doubts.RELAYED.search(turn) and doubts.OBJECTS.search(turn)):
        return []
    parts = [
        (by, clause) for by, own in spoken.items() if is_meant(own) for clause in cut(statements[by], True)
    ]
    found = _read(_ends(parts, MOST_CLAUSES), spoken, turn)
    return sorted(found, key=lambda change: change.move == "state")[:MOST_CHANGES]


def own_words(statement: str) -> str:
    """The statement folded, without what it quotes; empty if it is too long to be a revision."""
    if len(statement) > LONGEST_STATEMENT or statement.lstrip().startswith(">"):
        return ""
    return _unquoted(spelled_out(statement).lower()).strip()


def is_meant(own: str) -> bool:
    """Whether the words are an instruction, not a question, a supposition or someone else's view."""
    return bool(own) and not any(
        doubt.search(own) for doubt in (doubts.QUESTION, doubts.UNREAL, doubts.HEARSAY)
    )


def rejected_words(clause: Clause, corrects: bool = False) -> tuple[Word, ...]:
    found = cues.REJECTED.search(clause.text) or (cues.BARE_NOT.search(clause.text) if corrects else None)
    if not found or not found.lastgroup:
        return ()
    start, end = found.span(found.lastgroup)
    return tuple(word for word in clause.words if start <= word.start < end)


def _ends(items: list[_T], most: int) -> list[_T]:
    return items if len(items) <= most else items[: most // 2] + items[-most // 2 :]


def _unquoted(text: str) -> str:
    return _QUOTED.sub("_", text)


def _mood(turn: str, clauses: list[Clause]) -> Mood:
    reconsiders = bool(cues.RECONSIDERS.search(turn))
    corrects = reconsiders or bool(cues.CORRECTS.search(turn))
    reacts = corrects or bool(cues.REACTS.search(turn))
    lasting, narrows = bool(cues.HENCEFORTH.search(turn)), bool(cues.NARROWS.search(turn))
    defunct = tuple(
        word
        for clause in clauses
        if not clause.forbids and (gone := cues.DEFUNCT.search(clause.text.rstrip(" .!。")))
        for word in clause.words
        if word.naming and not gone.start() <= word.start < gone.end()
    )
    recalled = tuple(
        word
        for clause in clauses
        if cues.QUOTES.search(clause.text)
        for word in clause.words
        if word.measure not in ("", "name")
    )
    faulted = tuple(
        word for clause in clauses if cues.FAULTS.search(clause.text) for word in clause.words if word.measure
    )
    news = bool(cues.NEWS.search(turn))
    return Mood(reconsiders, corrects, reacts, lasting, narrows, news, recalled, defunct, faulted)


def _read(parts: list[tuple[int, Clause]], spoken: dict[int, str], turn: str) -> Iterator[Amendment]:
    mood = _mood(turn, [clause for _, clause in parts])
    once = {by: _beside_once(own) for by, own in spoken.items() if doubts.ONCE.search(own)}
    temporary = any(doubts.TEMPORARY.search(own) for by, own in spoken.items() if by not in once)
    new_task: tuple[Word, ...] = ()
    reacted = False
    for number, (by, clause) in enumerate(parts):
        text = _unquoted(clause.text).strip(" .!。")
        if text not in spoken[by]:  # the clause was cut from inside a quotation
            continue
        # An "instead of" inside a quotation is not the user's.
        quoted = cues.REJECTED.search(clause.text) and not cues.REJECTED.search(text)
        rejected = () if quoted else rejected_words(clause, mood.reacts)
        subject = tuple(word for word in clause.words if word not in rejected)
        reacted = reacted or bool(cues.REACTS.search(text))
        move = _move(text, mood, bool(rejected), reacted)
        if move in ("undo", "withdraw") and not subject and number:
            # "I said no emojis. Forget that." names its rule.
            earlier = parts[number - 1][1]
            if cues.RECALLS.search(earlier.text) and earlier.words:
                move, subject = "withdraw", earlier.words
        elif number and cues.DROPS_IT.search(text) and cues.THAT_RULE.search(parts[number - 1][1].text):
            named = parts[number - 1][1]
            end = cues.THAT_RULE.split(named.text)[-1]
            move = "withdraw"
            subject = tuple(word for word in named.words if word.start < len(named.text) - len(end))
        if number and move == "swap" and cues.ADOPTS.search(text):
            subject = _adopted(parts[number - 1][1]) + subject
        values = _values(clause, subject)
        limit = "once" if by in once else _shared_limit(move, once.values()) or _limit(text, spoken[by])
        if temporary and not limit and (values or move != "state") and not cues.HENCEFORTH.search(text):
            limit = "exception"
        if move != "state" or limit or values or mood.reconsiders:
            motivated = any(other.words for _, other in parts[:number])
            context = tuple(word for _, other in parts if other is not clause for word in other.words)
            context = context[:MOST_WORDS]
            yield Amendment(
                by, move, clause, mood, subject, rejected, values, context, new_task, motivated, limit
            )
        if grammar.TASK.search(text):
            new_task = clause.words


def _beside_once(own: str) -> Limit | None:
    """How a statement that holds for once limits the other swaps of its turn."""
    rest = doubts.ONCE.sub(" ", own)
    if not any(word.naming or word.measure for clause in cut(rest) for word in clause.words):
        return "once"
    if any(cue.search(rest) for cue in (cues.PERMITS, cues.APPROVES, cues.EXCUSES)):
        return None
    # After another swap for once, it is unclear which is meant, so the old words and the new both stay.
    return "exception" if cues.CHANGES.search(rest) or cues.REJECTED.search(rest) else "once"


def _shared_limit(move: Move, beside: Collection[Limit | None]) -> Limit | None:
    """What "just this once" elsewhere in the turn means for a change. Only a plain swap escapes it."""
    if not beside:
        return None
    if "once" in beside or move in ("permit", "release"):
        return "once"
    return "exception" if "exception" in beside or move not in ("swap", "report", "offer", "state") else None


def _move(text: str, mood: Mood, rejects: bool, reacted: bool) -> Move:
    if doubts.KEPT.search(text):
        return "keep"
    if cues.WITHDRAWN.search(text):
        return "withdraw"
    if cues.THAT.search(text):
        return "undo"
    if mood.narrows and (cues.ONLY.search(text) or grammar.FORBIDS.search(text)):
        return "narrow"
    if cues.RELEASED.search(text):
        return "release"
    if cues.FORGOTTEN.search(text):
        return "forget"
    if doubts.ADDED.search(text):
        return "state"
    if rejects or cues.CHANGES.search(text) or cues.ADOPTS.search(text):
        return "swap"
    if (cues.PERMITS.search(text) or cues.APPROVES.search(text)) and not grammar.FORBIDS.search(text):
        return "permit"
    if (reacted or mood.reconsiders) and cues.STRICTLY_ONLY.search(text):
        return "narrow"
    if mood.corrects or cues.HENCEFORTH.search(text):
        return "swap"
    if cues.REPORTS.search(text):
        return "report"
    return "offer" if reacted else "state"


def _adopted(earlier: Clause) -> tuple[Word, ...]:
    """The value that a clause mentions, with whatever it says the value is for."""
    values = [word for word in earlier.words if word.measure not in ("", "name")]
    if len(values) != 1 or earlier.forbids or values[0].measure == "money":
        return ()
    return tuple(word for word in earlier.words if word in values or word.scoping)


def _values(clause: Clause, subject: tuple[Word, ...]) -> tuple[Word, ...]:
    values = tuple(word for word in subject if word.measure not in ("", "name"))
    # In "move 200 to savings", the number is what moves.
    values = tuple(word for word in values if not grammar.MOVED.match(clause.text, word.start))
    verb = cues.CHANGES.search(clause.text) if len(values) > 1 else None
    return tuple(word for word in values if verb and word.start >= verb.end()) or values


def _limit(clause: str, statement: str) -> Limit | None:
    dated = clause.endswith(" now") and not doubts.OCCASION.search(clause)
    if doubts.OCCASION.search(statement) and not dated and not cues.HENCEFORTH.search(clause):
        return "once"
    return "exception" if doubts.EXCEPTION.search(statement) or doubts.LOCAL.search(clause) else None
