"""Decide whether a new clause gives another value to the very thing that a standing clause settles."""

import re

from ledger.language.revisions import cues
from ledger.language.revisions.changes import Change, rejected_words
from ledger.language.revisions.clauses import Clause, Word
from ledger.language.revisions.overlap import How, Overlap, overlap, weight

_TIMES = frozenset({"date", "weekday", "clock", "daypart"})
_LAST_TOKEN = re.compile(r"([a-z]+|[^\W\da-z])\W*(?:the |an? )?\W*$")
_RECENT = 4
# A clause with more than this left unsaid holds something that the new clause would not carry on.
_MOST_OMITTED = 4
# A sum that differs by more than this factor is for something else.
_WIDEST_RATIO = 4


def swap(change: Change, old: Clause, turns_ago: int) -> tuple[How, Overlap] | None:
    if change.move not in ("swap", "state", "narrow", "permit"):
        return None
    found = _other_value(change, old, turns_ago)
    if change.move != "swap":
        unclear = found and found[1].shared and not found[1].added and not found[1].omitted
        if found and change.move != "state" and (change.corrects or change.dated or change.move == "narrow"):
            return found
        return ("conflict", found[1]) if found and unclear else None
    return found or _named_and_rejected(change, old, turns_ago) or _same_frame(change, old, turns_ago)


def _other_value(change: Change, old: Clause, turns_ago: int) -> tuple[How, Overlap] | None:
    """Amounts, times and options from a closed set: 10,000 and 8,000, Friday and Monday, npm and pnpm."""
    new = change.clause
    offered = {word.keys for word in change.subject}
    standing = [w for w in old.words if w.measure and w.keys not in offered and w not in rejected_words(old)]
    pairs = [(a, b) for a in change.values if not old.holds(a) for b in standing if _comparable(a, b)]
    pairs = [(a, b) for a, b in pairs if a.measure == b.measure] or pairs
    measures = {b.measure for _, b in pairs}
    if not pairs or (len(measures) > 1 and not measures <= _TIMES) or _other_bound(new, old):
        return None
    ours, theirs = {a for a, _ in pairs}, {b for _, b in pairs}
    common = overlap(change.subject, old, ours | theirs)
    quoted = any(old.holds(word) and word.measure for word in change.rejected)
    value, former = pairs[0]
    amount = former.keys[0][0] == "#" and former.measure not in _TIMES
    if not amount and old.forbids != new.forbids and (common.shared or former.measure not in _TIMES):
        return None
    if amount and not quoted and _far_apart(value, former):
        return None
    if any(word.naming for word in common.added) or weight(common.added) > common.shared + quoted:
        return None
    if common.shared:
        sure = turns_ago <= _RECENT or quoted or common.of_old >= 0.5
        sure = sure and (former.measure != "number" or turns_ago <= _RECENT or common.of_old >= 0.66)
    elif quoted or overlap(change.context, old).of_new >= 0.5:
        sure = turns_ago <= _RECENT or not common.omitted
    elif former.keys[0][0] == "#" or former.measure in _TIMES:
        if turns_ago > (1 if common.omitted else _RECENT) or (change.context and not change.corrects):
            return None
        sure = True
    else:
        sure = turns_ago <= _RECENT and not any(word.scoping for word in change.context)
    if not sure:
        return None
    whole = len(theirs) <= len(ours) and weight(common.omitted) <= _MOST_OMITTED
    return ("replace" if whole and not _one_instance(new, old) else "conflict"), common


def _comparable(new: Word, old: Word) -> bool:
    measures = {new.measure, old.measure}
    if "name" in measures:
        return False
    if len(measures) == 1 or measures in ({"date", "weekday"}, {"spaces", "indenting"}):
        return True
    return "number" in measures and bool(new.size and old.size)


def _far_apart(new: Word, old: Word) -> bool:
    if not (new.size and old.size) or "money" not in (new.measure, old.measure):
        return False
    return not 1 / _WIDEST_RATIO <= new.size / old.size <= _WIDEST_RATIO


def _other_bound(new: Clause, old: Clause) -> bool:
    """A floor and a ceiling hold together, and so do a sum a night and a sum in all."""
    for one, other in ((new.text, old.text), (old.text, new.text)):
        if cues.AT_LEAST.search(one) and not cues.AT_LEAST.search(other) and cues.AT_MOST.search(other):
            return True
        if cues.RATE.search(one) and cues.IN_ALL.search(other) and not cues.RATE.search(other):
            return True
    return bool(cues.RATE.search(new.text)) and not cues.RATE.search(old.text) and "budget" in old.keys


def _one_instance(new: Clause, old: Clause) -> bool:
    """Changing "the meeting" leaves a rule for all meetings as it was."""
    if cues.RULE.search(new.text):
        return False
    named = re.findall(r"\b(?:the|this|that) ([a-z]+)", new.text)
    return any(re.search(rf"\b{noun}s\b|\b(?:each|every) {noun}\b", old.text) for noun in named)


def _named_and_rejected(change: Change, old: Clause, turns_ago: int) -> tuple[How, Overlap] | None:
    """The new clause names what it turns down: "use dayjs instead of moment"."""
    if not change.rejected or old.forbids or not all(map(old.holds, change.rejected)):
        return None
    chosen = [word for word in old.words if any(word.keys == other.keys for other in change.rejected)]
    if not chosen or chosen[0] in rejected_words(old) or not cues.CHOSEN.fullmatch(_before(old, chosen[0])):
        return None
    common = overlap(change.subject, old, chosen)
    if weight(common.added) > 2 or weight(common.omitted) > (2 if turns_ago <= _RECENT else 1):
        return None
    return ("exception" if any(word.scoping for word in common.added[1:]) else "replace"), common


def _same_frame(change: Change, old: Clause, turns_ago: int) -> tuple[How, Overlap] | None:
    """The same words around another name: "send it to Ana", then "send it to Raj instead"."""
    new = change.clause
    if new.forbids or old.forbids or not cues.INSTEAD.search(new.text):
        return None
    common = overlap(change.subject, old)
    if not (common.added and common.omitted) or common.shared < (1 if turns_ago <= _RECENT else 2):
        return None
    if not (_one_phrase(common.added, new) and _one_phrase(common.omitted, old)):
        return None
    slot = _before(new, common.added[0])
    if slot != _before(old, common.omitted[0]) or slot in ("for", ""):
        return None
    # After a bare verb stands its object, and "book the museum instead" revises no rule on booking trains.
    named = common.added[0].measure and common.omitted[0].measure
    return ("replace", common) if named or common.shared >= 2 or cues.CHOSEN.fullmatch(slot) else None


def _one_phrase(words: tuple[Word, ...], clause: Clause) -> bool:
    between = clause.text[words[0].start : words[-1].start]
    return weight(words) <= 3 and between.count(" ") <= 1


def _before(clause: Clause, word: Word) -> str:
    found = _LAST_TOKEN.search(
        re.sub(r"\b(?:the|an?) ", "", clause.text[max(word.start - 24, 0) : word.start])
    )
    return found[1] if found else ""
