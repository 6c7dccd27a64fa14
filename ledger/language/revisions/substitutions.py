"""Decide whether a change puts one name in the place of another, where no word list knows either."""

import re

from ledger.language.revisions.changes import Amendment, rejected_words
from ledger.language.revisions.clauses import Clause, Word
from ledger.language.revisions.overlap import How, Overlap, Target, naming, overlap, weight
from ledger.language.revisions.words import cues, grammar

_PICKING = frozenset({"use", "using", "prefer", "with", "in", "as", "by", "用"})
_LAST_TOKEN = re.compile(r"([a-z]+|[^\W\da-z])\W{0,3}$")


def substitution(change: Amendment, target: Target) -> tuple[How, Overlap] | None:
    # The languages are all known, so a word that is none of them settles something else.
    if any(word.measure == "language" for word in target.clause.words) and not change.rejected:
        return None
    readings = (_rejected_by_name, _same_frame, _reconsidered, _succeeds, _resettled)
    return next(filter(None, (read(change, target) for read in readings)), None)


def _rejected_by_name(change: Amendment, target: Target) -> tuple[How, Overlap] | None:
    """The new clause names what it turns down: "use dayjs instead of moment"."""
    old = target.clause
    if not change.rejected or old.forbids or not all(map(old.holds, change.rejected)):
        return None
    chosen = overlap(change.rejected, old).kept
    if not chosen or chosen[0].size or chosen[0] in rejected_words(old):
        return None
    common = overlap(change.subject, old, chosen)
    # Outside a choosing verb, both names must fill one slot: "near the beach instead of the station".
    slot = word_before(old, chosen[0])
    same_slot = (
        slot and common.added and common.shared and slot == word_before(change.clause, common.added[0])
    )
    if slot not in _PICKING and not (target.recent and (slot == "be" or same_slot)):
        return None
    if weight(common.added) > 2 or weight(common.omitted) > (2 if target.recent else 1):
        return None
    return ("exception" if any(word.scoping for word in common.added[1:]) else "replace"), common


def _same_frame(change: Amendment, target: Target) -> tuple[How, Overlap] | None:
    """The same words around another name: "send it to Ana", then "send it to Raj instead"."""
    new, old = change.clause, target.clause
    if new.forbids or old.forbids or not (cues.INSTEAD.search(new.text) or cues.HENCEFORTH.search(new.text)):
        return None
    common = overlap(change.subject, old)
    if not (common.added and common.omitted) or weight(common.shared) < (1 if target.recent else 2):
        return None
    if not (_one_phrase(common.added, new) and _one_phrase(common.omitted, old)):
        return None
    slot = word_before(new, common.added[0])
    if slot != word_before(old, common.omitted[0]) or slot in ("for", ""):
        return None
    if slot != "as" and not cues.INSTEAD.search(new.text):
        return None
    # After a bare verb stands its object, and "book the museum instead" revises no rule on booking trains.
    named = (common.added[0].measure and common.omitted[0].measure) or any(w.scoping for w in common.shared)
    framed = weight(common.shared) >= 2 or (
        (common.anchored or change.mood.reacts) and grammar.CHOSEN.fullmatch(slot)
    )
    return ("replace", common) if named or framed else None


def _reconsidered(change: Amendment, target: Target) -> tuple[How, Overlap] | None:
    """The turn puts something else in the place of what a recent rule chose, for good."""
    new, old, mood = change.clause, target.clause, change.mood
    if not target.recent or not target.ruling or old.forbids or new.forbids or grammar.TASK.search(new.text):
        return None
    common = overlap(change.subject, old, loosely=True)
    if re.search(r"\bfor (?!all)", new.text) or weight(naming(common.added)) > 2 or not common.added:
        return None
    instead = bool(cues.INSTEAD.search(new.text))
    # "Use redux", then "scratch that, use zustand".
    if mood.reconsiders and target.turns_ago == 1 and len(old.words) == len(new.words) == 1:
        return (
            ("replace", common) if grammar.USES.search(old.text) and grammar.USES.search(new.text) else None
        )
    if (instead or mood.reconsiders) and not change.values and _other_modifier(common):
        return "replace", common
    if not instead:
        return None
    linked = common.anchored or overlap(change.context, old, loosely=True).anchored
    chooses = any(grammar.CHOSEN.fullmatch(word_before(old, word)) for word in old.words)
    if linked and mood.reconsiders + mood.lasting + chooses >= 2:
        return "replace", common
    # "We need validation, so pydantic for all of them instead": one new name, and no subject of its own.
    lone = weight(naming(common.added)) == 1 and not common.shared and not change.new_task
    picks = any(word_before(old, word) in _PICKING for word in old.words)
    return ("replace", common) if lone and picks and mood.lasting and not change.values else None


def _succeeds(change: Amendment, target: Target) -> tuple[How, Overlap] | None:
    """What a rule chose is gone, and the turn names its successor: "Martin left, cc Joyce instead"."""
    new, old = change.clause, target.clause
    if not (target.recent and target.ruling) or old.forbids or new.forbids:
        return None
    common = overlap(change.subject, old)
    gone = overlap(change.mood.defunct, old)
    lasting = cues.INSTEAD.search(new.text) or change.mood.lasting
    follows = common.shared and 0 < weight(naming(common.added)) <= 2
    return ("replace", common) if gone.anchored and not gone.added and lasting and follows else None


def _resettled(change: Amendment, target: Target) -> tuple[How, Overlap] | None:
    """In Chinese the topic comes first, then the verb and its value: 落款写市场部, then 落款改成产品部."""
    new, old = change.clause, target.clause
    ours, theirs = grammar.SETTLES.search(new.text), grammar.SETTLES.search(old.text)
    if not (ours and theirs and target.recent) or old.forbids or new.forbids or change.values:
        return None
    common = overlap([word for word in change.subject if word.start < ours.start()], old)
    former = [word for word in old.words if word.start >= theirs.end()]
    if not common.anchored or common.added or any(word in former for word in common.kept):
        return None
    if not 0 < weight(former) <= 3:
        return None
    value, before = new.text[ours.end() :].strip("吧。!了 "), old.text[theirs.end() :].strip("。! ")
    # The last character says what sort of thing it is: 宋体 and 楷体 exclude each other, 宋体 and 居中 do not.
    alike = value[-1:] == before[-1:] and before not in value
    return ("replace", common) if alike and (ours[0][0] in "改换" or change.mood.lasting) else None


def _other_modifier(common: Overlap) -> bool:
    """Both clauses end in the same noun, after different words: "title case" and "sentence case"."""
    if not (common.anchored and common.omitted) or not common.kept or common.kept[-1].measure:
        return False
    return (
        common.added[-1].start < common.shared[-1].start and common.omitted[-1].start < common.kept[-1].start
    )


def _one_phrase(words: tuple[Word, ...], clause: Clause) -> bool:
    return weight(words) <= 3 and clause.text.count(" ", words[0].start, words[-1].start) <= 1


def word_before(clause: Clause, word: Word) -> str:
    found = _LAST_TOKEN.search(
        re.sub(r"\b(?:the|an?) ", "", clause.text[max(word.start - 24, 0) : word.start])
    )
    return found[1] if found else ""
