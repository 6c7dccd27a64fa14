"""Cut a statement into clauses, and read what each is about."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ledger.language.revisions import cues
from ledger.language.revisions.lexicon import CHOICES, EMPTY, SUBJECTS
from ledger.language.revisions.quantities import quantities
from ledger.language.terms import UNSPACED, fold, is_stop_word, pairs, stem

_BREAK = re.compile(
    r"[;；。！!\n]\s?|[.?:] |[：？]| [-–—]{1,2} |—{1,2}|(?P<soft>(?:, |，|,(?!\d))(?:(?:and|but|so) )?| (?:and|but|so) )"
    r"|(?P<reason> (?=because |since |now that |(?:with|on) a (?:total )?budget))",
    re.IGNORECASE,
)
_KNOWN = sorted(
    (w for w in (*SUBJECTS, *CHOICES, *EMPTY) if re.match(f"[{UNSPACED}]", w)), key=len, reverse=True
)
_KNOWN_RUN = re.compile(f"({'|'.join(_KNOWN)}|[\u3040-\u309f]+)")
_TOKEN = re.compile(rf"[{UNSPACED}]+|[^\W_{UNSPACED}]+(?:'[a-z]{{1,2}}\b)?")
_SCOPING = frozenset(
    re.findall(r"\w+", "for in on at under inside within of to from with when during if para für pour")
)
_DETERMINERS = frozenset(re.findall(r"\w+", "the a an my our your this that these those each every all any"))
_KINDS = {
    "money": "budget",
    "date": "deadline",
    "weekday": "deadline",
    "spaces": "indent",
    "indenting": "indent",
    "register": "tone",
    "citing": "cite",
}


class Word(NamedTuple):
    """A content word, or one Chinese character: found in a clause that holds any of its keys."""

    keys: tuple[str, ...]
    start: int
    weight: float = 1
    measure: str = ""  # set where the word is a value: "money", "weekday", "name"
    size: float = 0
    scoping: bool = False  # follows "for", "in" and the like
    naming: bool = False  # placed as a noun or its modifier, so it tells one thing from another

    @property
    def kind(self) -> str:
        """The word for this sort of value: "the word limit" means "300 words", and "budget" any sum."""
        return _KINDS.get(self.measure, self.measure and stem(self.measure))


@dataclass(frozen=True, slots=True)
class Clause:
    start: int
    end: int
    text: str  # folded and lower-case; the offsets of words refer to this
    words: tuple[Word, ...]
    keys: frozenset[str]
    forbids: bool

    def holds(self, word: Word) -> bool:
        return not self.keys.isdisjoint(word.keys)


@lru_cache(maxsize=2048)
def clauses(statement: str) -> tuple[Clause, ...]:
    """The parts of a statement that make sense alone. A list, and a clause with its condition, stay whole."""
    spans: list[tuple[int, int]] = []
    start, soft = 0, False
    for found in (*_BREAK.finditer(statement), None):
        end = found.start() if found else len(statement)
        if part := fold(statement[start:end]).lower().strip():
            before = fold(statement[slice(*spans[-1])]).lower().strip() if spans else ""
            if before and (cues.LEAD_IN.match(before) or (soft and _continues(before, part))):
                start = spans.pop()[0]
            spans.append((start, end))
        if found:
            start, soft = found.end(), found["soft"] is not None
    return tuple(_read(statement, start, end) for start, end in spans)


def _continues(before: str, part: str) -> bool:
    if cues.CONDITION.match(before) or cues.TAIL.match(part):
        return True
    return not (cues.OWN_CLAUSE.search(part) or cues.INTERJECTION.fullmatch(before))


def _read(statement: str, start: int, end: int) -> Clause:
    cased = fold(statement[start:end])
    text = cased.lower()
    if len(text) != len(cased):
        cased = text
    words, masked = [], text
    for amount in quantities(text):
        words.append(Word((f"#{amount.value}",), amount.start, 1, amount.measure, amount.size, naming=True))
        masked = masked[: amount.start] + " " * (amount.end - amount.start) + masked[amount.end :]
    words += _words(masked, cased)
    keys = {key for word in words for key in word.keys}
    keys.update(text[word.start] for word in words if word.weight < 1)
    keys.update(word.kind for word in words if word.measure not in ("", "name"))
    words.sort(key=lambda word: word.start)
    return Clause(start, end, text, tuple(words), frozenset(keys), bool(cues.FORBIDS.search(text)))


def _words(text: str, cased: str) -> list[Word]:
    words: list[Word] = []
    scoping = naming = False
    tokens = list(_TOKEN.finditer(text))
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        spelling, at = token[0], token.start()
        if "\u3040" <= spelling[0] <= "\u9fff":
            words += _unspaced_words(spelling, at)
            naming = True
        elif is_stop_word(spelling) or (root := stem(spelling)) in EMPTY:
            scoping = spelling in _SCOPING or (scoping and spelling in _DETERMINERS)
            naming = scoping or spelling in _DETERMINERS
        else:
            named = (at > 0 and cased[at].isupper()) or bool(
                cues.IDENTIFIER.search(text[max(at - 1, 0) : token.end() + 2])
            )
            modifies = following is not None and not is_stop_word(following[0]) and bool(words)
            word = _word(root, at)._replace(scoping=scoping, naming=naming or named or modifies)
            words.append(word._replace(measure="name") if named and not word.measure else word)
            naming = True
    return words


def _word(root: str, start: int) -> Word:
    measure, option = CHOICES.get(root, ("", root))
    return Word((option, SUBJECTS.get(root, option)), start, measure=measure, naming=True)


def _unspaced_words(run: str, start: int) -> list[Word]:
    words = []
    for number, part in enumerate(_KNOWN_RUN.split(run)):
        if number % 2 == 0:
            links = pairs(part)
            words += [
                Word(tuple(links[max(i - 1, 0) : i + 1]), start + i, 0.5, naming=True)
                for i in range(len(part))
            ]
        elif part in SUBJECTS or part in CHOICES:
            words.append(_word(part, start))
        start += len(part)
    return words
