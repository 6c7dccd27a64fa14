"""Decide whether a change gives another value to the very thing that a standing clause settles."""

import re

from ledger.language.revisions.changes import Amendment, rejected_words
from ledger.language.revisions.clauses import Clause, Word
from ledger.language.revisions.overlap import MOST_OMITTED, How, Overlap, Target, naming, overlap, weight
from ledger.language.revisions.quantities import quantities
from ledger.language.revisions.substitutions import substitution, word_before
from ledger.language.revisions.words import cues, doubts, grammar

_TIMES = frozenset({"date", "weekday", "clock", "daypart"})
_HOURS = re.compile(r"(?:half an|[\w.]{1,8}?)[ -]?(?:h|个?小时)")
_COUNTS = re.compile(r"\w{1,12} [a-z]{2,20}s\b")  # "2 rooms" has a unit, though no table knows it
_LENGTHS = frozenset({"words", "pages", "sentences", "paragraphs"})
# A sum, or a number with no unit, that differs by more than this factor is for something else.
_WIDEST_RATIO = 4


def swap(change: Amendment, target: Target) -> tuple[How, Overlap] | None:
    found = _other_value(change, target) if change.values else None
    if found or change.move != "swap":
        return found
    return substitution(change, target)


def _other_value(change: Amendment, target: Target) -> tuple[How, Overlap] | None:
    """Amounts, times and options from a closed set: 10,000 and 8,000, Friday and Monday, npm and pnpm."""
    old = target.clause
    pairs = _rival_values(change, old)
    if not pairs or change.move not in ("swap", "offer", "permit", "report", "narrow", "state"):
        return None
    ours, theirs = {new for new, _ in pairs}, {former for _, former in pairs}
    value, former = pairs[0]
    common = overlap(change.subject, old, ours | theirs)
    if _other_subject(change, target, common, value) or not _same_setting(change, old, common, value, former):
        return None
    quoted = any(word.measure and old.holds(word) for word in change.rejected)
    named = quoted and (not common.omitted or (target.recent and former.size))
    # "PNG was wrong, they need to be SVG": the turn itself says which value gives way.
    faulted = {word.keys for word in change.mood.faulted}
    succeeds = target.recent and former.keys in faulted and value.keys not in faulted and not old.forbids
    succeeds = succeeds and _wishes(change.clause)
    if not (named or succeeds) and not _points_at(change, target, common, value, former):
        return None
    if not succeeds and not _proposes(change, target, common, value):
        return ("conflict", common) if common.anchored and not common.omitted else None
    whole = len(theirs) <= len(ours) and weight(naming(common.omitted)) <= MOST_OMITTED
    return ("replace" if whole and not _one_instance(change.clause, old) else "conflict"), common


def _wishes(clause: Clause) -> bool:
    """Whether the clause says how things are to be, rather than how they are."""
    cued = (grammar.WISHES, grammar.AT_MOST, grammar.AT_LEAST, cues.RULE)
    return any(cue.search(clause.text) for cue in cued) and not (
        clause.forbids or cues.OBSERVES.search(clause.text) or doubts.ADDED.search(clause.text)
    )


def _other_subject(change: Amendment, target: Target, common: Overlap, value: Word) -> bool:
    """Whether the value is for something that the standing clause does not name."""
    text = change.clause.text
    container = grammar.CONTAINER.match(text)
    if container and container[0][-2:] not in target.clause.text:
        return True
    # "Go up to 10" has no subject of its own for a later "make it 6 retries" to differ from.
    if target.recent and not naming(common.omitted + common.kept) and cues.CHANGES.search(target.clause.text):
        return common.adds_scope
    # "Reply in Chinese" is not about "comments in English", nor "read timeout" about "connect timeout".
    if naming(common.omitted) and any(
        word.acting or word.scoping for word in common.added if word.acting or common.shared
    ):
        return True
    # In "this year it's 350", the subject is "it".
    pronoun = grammar.ITS.search(text, 0, value.start)
    if not common.anchored and re.search(
        r"\b(?:for|to|in|on) (?:the|my|our) (?!same|whole)", text[value.start :]
    ):
        return True
    return any(word.scoping or not pronoun or word.start > pronoun.start() for word in naming(common.added))


def _rival_values(change: Amendment, old: Clause) -> list[tuple[Word, Word]]:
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


def _same_setting(change: Amendment, old: Clause, common: Overlap, value: Word, former: Word) -> bool:
    """A floor and a ceiling hold together; so do a sum a night and a sum in all, and two bans."""
    new = change.clause
    bounds = [
        (bool(grammar.AT_LEAST.search(c.text)), bool(grammar.AT_MOST.search(c.text))) for c in (new, old)
    ]
    if sorted(bounds) == [(False, True), (True, False)]:
        return False
    new_rate, old_rate = grammar.RATE.search(new.text), grammar.RATE.search(old.text)
    if former.measure == "money" and new_rate and not old_rate:
        return False
    if old_rate and not new_rate and grammar.IN_ALL.search(new.text):
        return False
    if value.size or value.measure == "number" or not (old.forbids or new.forbids):
        return True
    # "No meetings before 10" is revised by "make that 9", but not by "move the meeting to 3pm".
    return former.measure in _TIMES and not (common.shared or common.added or new.forbids or old.barred)


def _points_at(change: Amendment, target: Target, common: Overlap, value: Word, former: Word) -> bool:
    """Whether the change is about this clause, by name or as the last thing of its kind that was settled."""
    text, lasting = change.clause.text, change.mood.lasting
    if common.anchored:
        return target.recent or common.of_old >= (0.66 if former.measure == "number" else 0.5)
    # "I said 1,000, but go with 500" is about the rule that says 1,000.
    recalled = change.mood.recalled + tuple(word for word in change.rejected if word.size)
    if recalled and not any(map(target.clause.holds, recalled)):
        return False
    if value.measure == former.measure == "minutes":
        spans = _minutes(change.clause, value), _minutes(target.clause, former)
        if max(spans) > 2 * _WIDEST_RATIO * min(spans):
            return False
    # A bare "15" takes the old value's unit, but "10 lines" does not lend its own to "Safari 15".
    lends = former.measure == "number" and value.measure not in ("number", "money")
    counts = _COUNTS.match(target.clause.text, former.start)
    if lends and (naming(common.omitted) or counts or change.move != "swap"):
        return False
    if change.new_task and not target.echoes(change.new_task):
        return False
    if grammar.TASK.search(text) and not common.shared and not lasting:
        return False
    # "Run npm audit weekly" mentions npm, but does not choose it.
    chosen = (
        former.size
        or former.measure in _TIMES
        or grammar.CHOSEN.fullmatch(word_before(target.clause, former))
    )
    if weight(naming(common.omitted)) > 1 and not chosen:
        return False
    if not target.recent:
        return lasting and not former.size and not common.omitted and not common.added
    # After a turn about some text or appointment, "make it 300 words" or "make it 2pm" means that one.
    passing = former.measure in _LENGTHS | _TIMES or not former.size
    if passing and target.turns_ago > 1 and grammar.REDO.search(text) and not lasting:
        return target.echoes(change.context) or not common.omitted
    return weight(naming(common.omitted)) < MOST_OMITTED


def _minutes(clause: Clause, span: Word) -> float:
    return span.size * (60 if _HOURS.match(clause.text, span.start) else 1)


def _proposes(change: Amendment, target: Target, common: Overlap, value: Word) -> bool:
    """Whether the value is put forward as the new one, rather than measured, quoted or complained of."""
    text, mood = change.clause.text, change.mood
    if cues.OBSERVES.search(text) or _only_reports(change, target, common):
        return False
    if change.rejected or mood.reconsiders:
        return True
    if any(cue.search(text) for cue in (cues.CHANGES, cues.HENCEFORTH, cues.ADOPTS)):
        return True
    # In "we now need iOS 15; 14 can go", the 14 belongs with the 15.
    if not common.anchored and any(word.size and not target.clause.holds(word) for word in change.context):
        return False
    # A value that follows a reason is more than an answer to a question.
    motivated = mood.reacts or (
        change.motivated and target.recent and (target.ruling or change.move == "report")
    )
    # The reason may as well follow: "4 is plenty, now that it's winter".
    if cues.SUFFICES.search(text) and change.context and target.recent and target.ruling:
        return True
    if cues.OFFERS.search(text) or change.move == "permit":
        return motivated or (common.anchored and bool(cues.NOW.search(text)))
    # "They changed the rules: under 12,000" says the bound again, with another value.
    bounds = all(grammar.AT_MOST.search(clause.text) for clause in (change.clause, target.clause))
    if bounds and motivated and change.motivated and _is_bare(change.clause, value):
        return True
    if common.anchored:
        restated = change.motivated and target.recent and _wishes(change.clause) and not change.new_task
        return change.move != "state" or restated
    return motivated and change.move != "state" and _is_bare(change.clause, value)


def _is_bare(clause: Clause, value: Word) -> bool:
    """The clause gives the value and no more: "ok 130", but not "3 have said no"."""
    rest = clause.text
    for amount in reversed(list(quantities(rest))):
        rest = f"{rest[: amount.start]} {rest[amount.end :]}"
    return len(re.findall(r"\w+", grammar.FILLER.sub(" ", rest))) <= (0 if value.keys[0][0] == "#" else 1)


def _only_reports(change: Amendment, target: Target, common: Overlap) -> bool:
    """That "coverage is 72% now" moves no floor of 80%; that "the limit is 72% now" does."""
    text, old = change.clause.text, target.clause
    if (
        not cues.REPORTS.search(text)
        or change.mood.lasting
        or cues.OFFERS.search(text)
        or cues.RULE.search(text)
    ):
        return False
    bounded = grammar.AT_MOST.search(old.text) or grammar.AT_LEAST.search(old.text)
    if not (bounded or "%" in old.text or "budget" in old.keys):
        return False
    restated = grammar.AT_MOST.search(text) or any("budget" in word.keys for word in common.shared)
    return not restated and bool(common.shared or common.added or not change.mood.corrects)


def _one_instance(new: Clause, old: Clause) -> bool:
    """Changing "the meeting" leaves a rule for all meetings as it was."""
    if cues.RULE.search(new.text):
        return False
    named = re.findall(r"\b(?:the|this|that) ([a-z]{1,20})(?= to| is| should| \d)", new.text)
    return any(re.search(rf"\b{noun}s\b|\b(?:each|every) {noun}\b", old.text) for noun in named)
