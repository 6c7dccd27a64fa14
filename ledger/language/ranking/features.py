"""What the models see of a statement and of a joint. Training and inference share this file."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

from ledger.language.cutting.cues import CJK
from ledger.language.cutting.joints import Joint
from ledger.language.cutting.sentences import QUOTATION
from ledger.language.cutting.turn import Piece
from ledger.language.ranking.word_classes import CLASS_OF, class_of

MAX_TOKENS = 48
_LONGEST_CJK_WORD = 4
_MAX_PAIRED = 12

_TOKEN = re.compile(
    rf"(?P<code>`[^`]{{1,200}}`)|(?P<cjk>[{CJK}]+)|(?P<num>\d[\d.,:]{{0,12}}\d|\d)"
    r"|(?P<name>[a-z0-9_~*-]{0,40}+(?:[/\\_]|\.(?=[a-z]))[a-z0-9_./\\*-]{0,120}[a-z0-9/*]|[a-z0-9_-]{1,40}+/)"
    rf"|(?P<word>[^\W\d_{CJK}]{{1,24}}(?:'[a-z]{{1,2}}\b)?)|\S"
)
_IS_CJK = re.compile(f"[{CJK}]")
_PLAIN_MARKS = str.maketrans("’，。：；？！（）、", "',.:;?!(),", "*")


@dataclass(frozen=True, slots=True)
class Description:
    words: list[str]
    marks: set[str]
    """Features of the wording. Their sum is scaled, so a long statement does not outweigh its setting."""
    setting: set[str]


def tokens(text: str, vocabulary: Container[str]) -> list[str]:
    """Lower-case words. Names, numbers and quoted sentences give way to a placeholder each."""
    found: list[str] = []
    for token in _TOKEN.finditer(QUOTATION.sub(_masked, text).lower().translate(_PLAIN_MARKS)):
        match token.lastgroup:
            case "cjk":
                found += _cjk_words(token[0], vocabulary)
            case "word" | None:
                found.append(token[0].replace("'", "") or '"')
            case placeholder:
                found.append(f"<{placeholder}>")
    half = MAX_TOKENS // 2
    return found if len(found) <= MAX_TOKENS else found[:half] + found[-half:]


def _masked(quotation: re.Match[str]) -> str:
    """A quoted "never do this" says nothing about the sentence that quotes it."""
    words = quotation[0][1:-1]
    return " ¶ " if words.count(" ") >= 2 or len(_IS_CJK.findall(words)) >= 4 else f' " {words} " '


def _cjk_words(run: str, vocabulary: Container[str]) -> Iterator[str]:
    start = 0
    while start < len(run):
        sizes = range(min(_LONGEST_CJK_WORD, len(run) - start), 1, -1)
        size = next((size for size in sizes if run[start : start + size] in vocabulary), 1)
        yield run[start : start + size]
        start += size


def describe(text: str, pieces: Sequence[Piece], vocabulary: Container[str]) -> Iterator[Description]:
    """Describe each statement of a turn."""
    words = [tokens(text[piece.start : piece.end], vocabulary) for piece in pieces]
    for number, own in enumerate(words):
        bare = [word for word in own if word != "."]
        marks = {*_wording(bare), *_grammar(bare), *_spelling(bare)}
        yield Description(bare, marks, _setting(text, pieces, words, number))


def _wording(words: list[str]) -> Iterator[str]:
    padded = ["^", *words, "$"]
    yield from (f"word {word}" for word in words)
    yield from (f"word {first} {second}" for first, second in pairwise(padded))
    yield from (f"word {padded[:3]}", f"word {padded[-3:]}", f"length {min(len(words), 24) // 2}")


def _grammar(words: list[str]) -> Iterator[str]:
    classes = ["^", *map(class_of, words), "$"]
    yield from (f"class {name}" for name in classes)
    yield from (f"class {first} {second}" for first, second in pairwise(classes))
    yield from (f"class {classes[:3]}", f"class {classes[:4]}")
    named = sorted({CLASS_OF[word] for word in words if word in CLASS_OF})[:_MAX_PAIRED]
    yield from (f"pair {first} {second}" for first, second in combinations(named, 2))


def _spelling(words: list[str]) -> Iterator[str]:
    """Parts of words, for inflections, typing slips and scripts without spaces."""
    unspaced = "".join(word for word in words if _IS_CJK.match(word))
    yield from (f"part {unspaced[at : at + size]}" for size in (1, 2) for at in range(len(unspaced)))
    for word in words:
        if len(word) > 3 and word[0] != "<" and not _IS_CJK.match(word):
            yield from (f"part {word[:3]}-", f"part {word[:5]}-", f"part -{word[-3:]}", f"part -{word[-2:]}")


def _setting(text: str, pieces: Sequence[Piece], words: Sequence[Sequence[str]], number: int) -> set[str]:
    """Where a statement stands: its place, its neighbours and its lead-in."""
    piece, last = pieces[number], len(pieces) - 1
    found = {f"place {min(number, 2)} {min(last - number, 1)}"}
    if piece.passage.item:
        found.add("is item")
    if piece.introduces:
        found.add("is lead")
    if number > 0:
        before = words[number - 1]
        found.add(f"gap {text[pieces[number - 1].end : piece.start][:2]!r}")
        found.update((f"after ^ {before[:1]}", f"after $ {before[-1:]}"))
    if number < last:
        after = words[number + 1]
        found.update((f"before ^ {after[:1]}", f"before $ {after[-1:]}"))
    if piece.lead:
        lead = _rough(text[max(piece.lead[0], piece.lead[1] - 80) : piece.lead[1]])
        found.update(f"lead {word}" for word in (*lead, *map(class_of, lead)))
    if piece.handed:
        between = text[piece.handed[1] : min(piece.start, piece.handed[1] + 2_000)]
        distance = "next" if not between.strip() else "far" if "\n" in between.strip() else "near"
        colon = text[piece.handed[1] - 1] in ":："
        found.update((f"handed {distance} colon {colon}", f"handed {distance} last {number == last}"))
        if distance != "far":
            found.update(f"handed by {word}" for word in _rough(text[slice(*piece.handed)][-80:]))
    return found


def _rough(text: str) -> list[str]:
    return tokens(text, ())


def junction(joint: Joint) -> set[str]:
    """The words around a joint, and how each half opens and closes."""
    left, right = _rough(joint.left[-120:]), _rough(joint.right[:120])
    opening, ending = _rough(joint.left[:24]), joint.right[-1]
    mark = joint.mark or ("space" if _IS_CJK.match(joint.right) else "word")
    found = {f"mark {mark}", f"mark {mark} {right[:1]}", f"ends {ending in '?？'}"}
    for size in (1, 2):
        found.update((f"opens {opening[:size]}", f"left {left[-size:]}", f"right {right[:size]}"))
    found.update((f"left size {min(len(left), 12)}", f"right size {min(len(right), 12)}"))
    kinds = [class_of(word) for word in (*opening[:1], *left[-1:], *right[:2])]
    found.update(
        (f"classes {kinds[:1]} {kinds[2:3]}", f"classes right {kinds[2:]}", f"classes left {kinds[1:3]}")
    )
    found.update(f"in left {word}" for word in left[-12:])
    found.update(f"in right {word}" for word in right[:8])
    return found
