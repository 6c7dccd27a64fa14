"""Cut a statement into clauses, and read what each is about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ledger.language.revisions.quantities import quantities
from ledger.language.revisions.words import grammar
from ledger.language.revisions.words.lexicon import (
    ACTIONS,
    CHOICES,
    EMPTY,
    FIELDS,
    KINDS,
    MEMBERS,
    PLAIN,
    SUBJECTS,
)
from ledger.language.terms import UNSPACED, fold, is_stop_word, pairs, stem

MOST_WORDS = 48

_COLONS = (":", "：")
_BREAK = re.compile(
    r"(?<=[\u3041-\u309f])、|; |[；。！？：\n]\s?|[.?!:] | [-–—]{1,2} |—{1,2}"
    r"| (?=because |since |now that |(?:with|on) a (?:total )?budget)"
    rf"|(?P<soft>(?:, |，|,(?!\d))(?:(?:and|but|so) )?| (?:and|but|so) |(?<=[{UNSPACED}]) (?=[{UNSPACED}]))",
    re.IGNORECASE,
)
_KNOWN = {word for word in (*SUBJECTS, *CHOICES, *EMPTY, *PLAIN, *FIELDS) if word >= "\u3040"}
_KNOWN_RUN = re.compile(f"({'|'.join(sorted(_KNOWN, key=lambda word: (-len(word), word)))}|[\u3040-\u309f]+)")
_TOKEN = re.compile(rf"[{UNSPACED}]+|[가-힣]+|[^\W_{UNSPACED}가-힣]+(?:'[a-z]{{1,2}}\b)?")
_KOREAN_ENDING = re.compile("(?:에서|까지|으로|하지|해도|해줘|(?<=..)[이가]|[은는을를에로도만])$")
_SCOPING = re.compile(
    r"\b(?:for|in|on|at|under|inside|to|during|para|für|pour) (?:(?:the|an?|my|our|this) )?$"
)
_CONTRACTED = (
    "don't doesn't didn't isn't aren't wasn't can't won't shouldn't i'm i've let's that's you're it's"
)
_HURRIED = {word.replace("'", ""): word for word in _CONTRACTED.split()}
_HURRIED |= {"u": "you", "pls": "please", "plz": "please", "nvm": "nevermind"}
_HURRIED_WORD = re.compile(
    rf"(?i)(?<!\S)(?!its (?!an? |the |not |only |just |fine|ok|now|too |\d))(?a:{'|'.join(_HURRIED)})(?![^\s,.!])"
)


class Word(NamedTuple):
    """A content word, a quantity or one Chinese character: found in a clause that holds any of its keys."""

    keys: tuple[str, ...]
    start: int
    weight: float = 1
    measure: str = ""  # set where the word is a value: "money", "weekday", "name"
    size: float = 0
    field: str = ""  # shared by loosely related words: "dog" and "pet", "explain" and "explanation"
    naming: bool = True  # tells one thing from another, as "boss" and "quickly" do not
    scoping: bool = False  # follows "for", "in" and the like
    member: bool = False  # one of several in its field: "dog", but not "pet"

    @property
    def acting(self) -> bool:
        return self.keys[0] in ACTIONS

    @property
    def kind(self) -> str:
        """The word for this sort of value: "the word limit" means "300 words", and "budget" any sum."""
        return KINDS.get(self.measure) or stem(self.measure)


@dataclass(frozen=True, slots=True)
class Clause:
    start: int
    end: int
    text: str  # folded and lower-case; the offsets of words refer to this
    words: tuple[Word, ...]
    keys: frozenset[str]
    fields: frozenset[str]
    forbids: bool
    demands: bool
    barred: bool = False  # it forbids by its lead-in

    def holds(self, word: Word) -> bool:
        return not self.keys.isdisjoint(word.keys)

    def touches(self, word: Word) -> bool:
        return word.field in self.fields or self.holds(word)


def spelled_out(text: str) -> str:
    """Folded, with the apostrophes and letters that people leave out in a hurry."""
    return _HURRIED_WORD.sub(lambda found: _HURRIED[found[0].lower()], fold(text))


def cut(statement: str, finely: bool = False, lead: str = "") -> tuple[Clause, ...]:
    """The parts of a statement that make sense alone. A list stays whole, unless it is cut `finely`."""
    spans: list[tuple[int, int]] = []
    start, soft, before = 0, False, ""
    for found in (*_BREAK.finditer(statement), None):
        end = found.start() if found else len(statement)
        if part := fold(statement[start:end]).lower().strip():
            if before and (grammar.LEAD_IN.match(before) or (soft and _continues(before, part, finely))):
                start, part = spans.pop()[0], f"{before}, {part}"
            spans.append((start, end))
            before = part
        if found:
            start, soft = found.end(), found["soft"] is not None
    return tuple(_under_bans([_read(statement, start, end) for start, end in spans], statement, lead))


def _under_bans(clauses: list[Clause], statement: str, lead: str) -> Iterator[Clause]:
    """After "Never use these:", the bare word "npm" is a ban, and no choice."""
    leading = [clause for clause in cut(lead) if not grammar.REASON.match(clause.text)] if lead else []
    banned = any(map(_bans, leading[-1:]))
    # Without a colon, the lead-in may be just the sentence before.
    listed = lead.rstrip("*_ ").endswith(_COLONS)
    for clause in clauses:
        yield (
            replace(clause, forbids=True, barred=True)
            if banned and (listed or not clause.demands)
            else clause
        )
        if statement.startswith(_COLONS, clause.end) and _bans(clause) and _is_open(clause):
            banned = listed = True


def _bans(lead: Clause) -> bool:
    text = grammar.INSISTS.sub("", lead.text)
    return bool(grammar.FORBIDS.search(text) or grammar.HEADS_BANS.search(text))


def _is_open(ban: Clause) -> bool:
    """Whether it has yet to say what it forbids. In "Don't use npm: use pnpm", it has said so."""
    named = any(word.naming and not word.acting for word in ban.words)
    return ban.text != "no" and (not named or bool(grammar.POINTS_AHEAD.search(ban.text)))


def _continues(before: str, part: str, finely: bool) -> bool:
    if grammar.CONDITION.match(before) or grammar.TAIL.match(part) or before.endswith("go ahead"):
        return True
    return not finely and not grammar.OWN_CLAUSE.search(part)


def _read(statement: str, start: int, end: int) -> Clause:
    cased = spelled_out(statement[start:end]).strip()
    text = cased.lower()
    masked = grammar.NO_SUBJECT.sub(lambda found: " " * len(found[0]), text)
    words = []
    for amount in quantities(text):
        label = amount.measure == "number" and grammar.LABEL.search(
            text, max(amount.start - 9, 0), amount.start
        )
        measure, size = ("", 0) if label else (amount.measure, amount.size)
        words.append(
            Word((f"#{amount.value}",), amount.start, 1, measure, size, "" if label else amount.field)
        )
        masked = masked[: amount.start] + " " * (amount.end - amount.start) + masked[amount.end :]
    for token in _TOKEN.finditer(masked):
        if "\u3040" <= token[0][0] <= "\u9fff":
            words += _unspaced_words(token[0], token.start())
        elif "가" <= token[0][0] <= "힣":
            root = _KOREAN_ENDING.sub("", token[0][:MOST_WORDS])
            if root and EMPTY.isdisjoint((root, token[0])):
                words.append(_word(root, token.start()))
        elif not is_stop_word(token[0]) and stem(token[0]) not in EMPTY:
            words.append(_spaced_word(token, cased))
    # So long a clause is a table or a paste, and comparing it would be slow.
    words = sorted(words, key=lambda word: word.start) if len(words) <= MOST_WORDS else []
    if place := grammar.PLACE.match(text):
        words = [word._replace(scoping=word.scoping or word.start < place.end()) for word in words]
    keys = {key for word in words for key in word.keys}
    keys.update(text[word.start] for word in words if word.weight < 1)
    keys.update(word.kind for word in words if word.measure not in ("", "name"))
    fields = frozenset(word.field for word in words if word.field)
    forbids, demands = bool(grammar.FORBIDS.search(text)), bool(grammar.DEMANDS.search(text))
    demands = demands or bool(grammar.AT_MOST.search(text) or grammar.AT_LEAST.search(text))
    return Clause(start, end, text, tuple(words), frozenset(keys), fields, forbids, demands)


def _word(root: str, start: int) -> Word:
    measure, option = CHOICES.get(root, ("", root))
    field = FIELDS.get(root) or (root[:6] if len(root) >= 6 else "")
    keys = (option, SUBJECTS.get(root, option))
    return Word(keys, start, 1, measure, 0, field, root not in PLAIN, member=root in MEMBERS)


def _spaced_word(token: re.Match[str], cased: str) -> Word:
    at, text = token.start(), token.string
    word = _word(stem(token[0]), at)
    capital = at > 0 and cased[at : at + 1].isupper()
    if not word.measure and (capital or grammar.IDENTIFIER.search(text, max(at - 1, 0), token.end() + 2)):
        word = word._replace(measure="name", naming=True)
    return word._replace(scoping=bool(_SCOPING.search(text, max(at - 12, 0), at)) and not word.acting)


def _unspaced_words(run: str, start: int) -> list[Word]:
    words = []
    for number, part in enumerate(_KNOWN_RUN.split(run)):
        if number % 2 == 0:
            links = pairs(part)
            for i in range(len(part)):
                words.append(Word(tuple(links[max(i - 1, 0) : i + 1]), start + i, 0.5))
        elif part in _KNOWN and part not in EMPTY:
            words.append(_word(part, start))
        start += len(part)
    return words
