"""Decide whether a change gives another value to the very thing that a standing clause settles."""

import re

from ledger.language.revisions import cues, grammar
from ledger.language.revisions.changes import Change, rejected_words
from ledger.language.revisions.clauses import Clause, Word
from ledger.language.revisions.overlap import How, Overlap, Target, naming, overlap, weight

_TIMES = frozenset({"date", "weekday", "clock", "daypart"})
_LENGTHS = frozenset({"words", "pages", "sentences", "paragraphs"})
_LAST_TOKEN = re.compile(r"([a-z]+|[^\W\da-z])\W{0,3}$")
# A clause with more than this left unsaid holds something that the new clause would not carry on.
_MOST_OMITTED = 4
# A sum, or a number with no unit, that differs by more than this factor is for something else.
_WIDEST_RATIO = 4


def swap(change: Change, target: Target) -> tuple[How, Overlap] | None:
    found = _other_value(change, target) if change.values else None
    if found or change.move != "swap":
        return found
    return _rejected_by_name(change, target) or _same_frame(change, target) or _reconsidered(change, target)


def _other_value(change: Change, target: Target) -> tuple[How, Overlap] | None:
    """Amounts, times and options from a closed set: 10,000 and 8,000, Friday and Monday, npm and pnpm."""
    old = target.clause
    pairs = _rival_values(change, old)
    if not pairs or change.move not in ("swap", "offer", "permit", "report", "narrow", "state"):
        return None
    ours, theirs = {new for new, _ in pairs}, {former for _, former in pairs}
    common = overlap(change.subject, old, ours | theirs)
    quoted = any(word.measure and old.holds(word) for word in change.rejected)
    # "Go up to 10" has no subject of its own for a later "make it 6 retries" to differ from.
    chained = target.recent and not naming(common.omitted + common.kept) and cues.CHANGES.search(old.text)
    if (common.foreign and not chained) or not _same_setting(change, target, common, *pairs[0]):
        return None
    if not (quoted and (not common.omitted or (target.recent and pairs[0][1].size))) and not _points_at(
        change, target, common, pairs[0][1]
    ):
        return None
    if not _proposes(change, target, common):
        return (
            ("conflict", common)
            if common.anchored and not common.omitted and change.move == "state"
            else None
        )
    whole = len(theirs) <= len(ours) and weight(naming(common.omitted)) <= _MOST_OMITTED
    return ("replace" if whole and not _one_instance(change.clause, old) else "conflict"), common


def _rival_values(change: Change, old: Clause) -> list[tuple[Word, Word]]:
    offered = {word.keys for word in change.subject}
    held = [word for word in old.words if word.measure and word.keys not in offered]
    pairs = [(a, b) for a in change.values if not old.holds(a) for b in held if _comparable(a, b)]
    pairs = [(a, b) for a, b in pairs if b not in rejected_words(old)]
    pairs = [(a, b) for a, b in pairs if a.measure == b.measure] or pairs
    measures = {former.measure for _, former in pairs}
    # Where two things differ, one of them says what the other is for: "2 spaces in YAML", "4 in Python".
    return pairs if len(measures) == 1 or measures <= _TIMES else []


def _comparable(new: Word, old: Word) -> bool:
    measures = {new.measure, old.measure}
    if not (new.size and old.size):
        if "number" in measures:  # versions and fractions go with their like, or with a whole number nearby
            return len(measures) == 1 and max(new.size, old.size) < 100
        return len(measures) == 1 or measures in ({"date", "weekday"}, {"spaces", "indenting"})
    if not measures & {"number", "money"}:
        return len(measures) == 1
    near = 1 / _WIDEST_RATIO <= new.size / old.size <= _WIDEST_RATIO
    return near and (len(measures) == 1 or "number" in measures)


def _same_setting(change: Change, target: Target, common: Overlap, value: Word, former: Word) -> bool:
    """A floor and a ceiling hold together; so do a sum a night and a sum in all, and two bans."""
    new, old = change.clause, target.clause
    for one, other in ((new.text, old.text), (old.text, new.text)):
        if (
            grammar.AT_LEAST.search(one)
            and grammar.AT_MOST.search(other)
            and not grammar.AT_LEAST.search(other)
        ):
            return False
    if former.measure == "money" and not grammar.RATE.search(old.text) and grammar.RATE.search(new.text):
        return False
    if (
        grammar.RATE.search(old.text)
        and not grammar.RATE.search(new.text)
        and grammar.IN_ALL.search(new.text)
    ):
        return False
    if value.size or value.measure == "number":
        return True
    if former.measure in _TIMES:
        # "No meetings before 10" is revised by "make that 9", but not by "move the meeting to 3pm".
        return not (old.forbids or new.forbids) or not (common.shared or common.added or new.forbids)
    return not old.forbids and not new.forbids


def _points_at(change: Change, target: Target, common: Overlap, former: Word) -> bool:
    """Whether the change is about this clause, by name or as the last thing of its kind that was settled."""
    if common.anchored:
        return target.recent or common.of_old >= (0.66 if former.measure == "number" else 0.5)
    if change.new_task and not target.echoes(change.new_task):
        return False
    if grammar.TASK.search(change.clause.text) and not common.shared and not change.mood.lasting:
        return False
    # "Reply in Chinese" is not about "comments in English", nor "pnpm" about "run npm audit weekly".
    if naming(common.omitted) and not common.shared and any(word.acting for word in common.added):
        return False
    chosen = (
        former.size or former.measure in _TIMES or grammar.CHOSEN.fullmatch(_before(target.clause, former))
    )
    if weight(naming(common.omitted)) > 1 and not chosen:
        return False
    if not target.recent:
        return change.mood.lasting and not former.size and not common.omitted and not common.added
    # After a turn about some other text, "make it 300 words" means that text.
    if former.measure in _LENGTHS and target.turns_ago > 1 and re.search(r"\bmake it\b", change.clause.text):
        return target.echoes(change.context) or not common.omitted
    return True


def _proposes(change: Change, target: Target, common: Overlap) -> bool:
    """Whether the value is put forward as the new one, rather than measured, quoted or complained of."""
    text, old = change.clause.text, target.clause.text
    if cues.OBSERVES.search(text):
        return False
    if cues.REPORTS.search(text) and not change.mood.lasting and not cues.OFFERS.search(text):
        bounded = (
            grammar.AT_MOST.search(old)
            or grammar.AT_LEAST.search(old)
            or "%" in old
            or "budget" in target.clause.keys
        )
        if (
            bounded
            and not cues.RULE.search(text)
            and "budget" not in (w.keys[-1] for w in common.shared)
            and (common.shared or common.added or not change.mood.corrects)
        ):
            return False
    bare = not common.added and not common.shared
    match change.move:
        case "swap":
            return bool(
                not common.added
                or change.mood.lasting
                or change.mood.reconsiders
                or cues.CHANGES.search(text)
                or cues.OFFERS.search(text)
                or change.rejected
                or common.anchored
            )
        case "report":
            return common.anchored or (not common.added and change.mood.reacts)
        case "offer":
            return bare or common.anchored or bool(cues.OFFERS.search(text))
        case "permit" | "narrow":
            return (
                change.mood.reacts or change.mood.lasting or (common.anchored and bool(cues.NOW.search(text)))
            )
    return False


def _one_instance(new: Clause, old: Clause) -> bool:
    """Changing "the meeting" leaves a rule for all meetings as it was."""
    if cues.RULE.search(new.text):
        return False
    named = re.findall(r"\b(?:the|this|that) ([a-z]{1,20})(?= to| is| should)", new.text)
    return any(re.search(rf"\b{noun}s\b|\b(?:each|every) {noun}\b", old.text) for noun in named)


def _rejected_by_name(change: Change, target: Target) -> tuple[How, Overlap] | None:
    """The new clause names what it turns down: "use dayjs instead of moment"."""
    old = target.clause
    if not change.rejected or old.forbids or not all(map(old.holds, change.rejected)):
        return None
    chosen = overlap(change.rejected, old).kept
    if (
        not chosen
        or chosen[0] in rejected_words(old)
        or not grammar.CHOSEN.fullmatch(_before(old, chosen[0]))
    ):
        return None
    common = overlap(change.subject, old, chosen)
    if weight(common.added) > 2 or weight(common.omitted) > (2 if target.recent else 1):
        return None
    return ("exception" if any(word.scoping for word in common.added[1:]) else "replace"), common


def _same_frame(change: Change, target: Target) -> tuple[How, Overlap] | None:
    """The same words around another name: "send it to Ana", then "send it to Raj instead"."""
    new, old = change.clause, target.clause
    if new.forbids or old.forbids or not (cues.INSTEAD.search(new.text) or cues.HENCEFORTH.search(new.text)):
        return None
    common = overlap(change.subject, old)
    if not (common.added and common.omitted) or weight(common.shared) < (1 if target.recent else 2):
        return None
    if not (_one_phrase(common.added, new) and _one_phrase(common.omitted, old)):
        return None
    slot = _before(new, common.added[0])
    if slot != _before(old, common.omitted[0]) or slot in ("for", ""):
        return None
    if slot != "as" and not cues.INSTEAD.search(new.text):
        return None
    # After a bare verb stands its object, and "book the museum instead" revises no rule on booking trains.
    named = common.added[0].measure and common.omitted[0].measure
    framed = weight(common.shared) >= 2 or (
        (common.anchored or change.mood.reacts) and grammar.CHOSEN.fullmatch(slot)
    )
    return ("replace", common) if named or framed else None


def _reconsidered(change: Change, target: Target) -> tuple[How, Overlap] | None:
    """The turn names a recent rule's subject, owns to a change of mind and puts something in its place."""
    new, old, mood = change.clause, target.clause, change.mood
    if not target.recent or not target.ruling or old.forbids or not cues.INSTEAD.search(new.text):
        return None
    common = overlap(change.subject, old, loosely=True)
    around = overlap(change.context, old, loosely=True)
    if (
        not (common.anchored or around.anchored)
        or grammar.TASK.search(new.text)
        or re.search(r"\bfor\b", new.text)
    ):
        return None
    chooses = any(grammar.CHOSEN.fullmatch(_before(old, word)) for word in old.words)
    sure = (mood.reconsiders and mood.lasting) or (chooses and (mood.reconsiders or mood.lasting))
    return ("replace", common) if sure and weight(naming(common.added)) <= 2 else None


def _one_phrase(words: tuple[Word, ...], clause: Clause) -> bool:
    return weight(words) <= 3 and clause.text.count(" ", words[0].start, words[-1].start) <= 1


def _before(clause: Clause, word: Word) -> str:
    found = _LAST_TOKEN.search(
        re.sub(r"\b(?:the|an?) ", "", clause.text[max(word.start - 24, 0) : word.start])
    )
    return found[1] if found else ""
