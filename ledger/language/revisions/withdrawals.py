"""Decide whether a change takes a standing clause back, in whole or in part."""

import re

from ledger.language.revisions.changes import Amendment
from ledger.language.revisions.overlap import MOST_OMITTED, How, Overlap, Target, naming, overlap, weight
from ledger.language.revisions.words import cues, grammar

_COUNTED = frozenset({"word", "page", "line"})


def withdrawal(change: Amendment, target: Target) -> tuple[How, Overlap] | None:
    common = overlap(change.subject, target.clause, loosely=target.recent)
    # "The word limit" is a number of words, not a rule about some word.
    if (
        common.shared
        and all(word.keys[-1] in _COUNTED for word in common.shared)
        and not any(word.size for word in common.kept)
    ):
        return None
    # "The hints-only thing" is a rule that says "only", not any sentence about hints.
    if change.move == "withdraw" and grammar.NAMES_AN_ONLY.search(change.clause.text):
        exclusive = any(cues.ONLY.search(clause.text) for clause in target.siblings)
        if not exclusive and common.of_old < 0.5:
            return None
    how = _named(change, target, common) if common.shared else None
    if not common.shared and target.recent:
        how = _unnamed(change, target, common)
    # Leave that was given for once lapses, in whatever words it names the rule.
    if not how and change.move == "permit" and change.limit == "once" and target.turns_ago == 1:
        how = "once" if target.ruling else None
    return (how, common) if how else None


def _named(change: Amendment, target: Target, common: Overlap) -> How | None:
    old, new = target.clause, change.clause
    same_thing = common.anchored or _about_asking(change, target)
    match change.move:
        # "The no-Mondays thing" is a ban, whatever else mentions Mondays.
        case "withdraw" if old.forbids or not grammar.NAMES_A_BAN.search(new.text):
            return _withdrawn(target, common)
        case "forget" if common.anchored and not common.added and common.of_old >= 0.5:
            return "conflict" if old.forbids and not new.forbids else "revoke"
        case "permit" if old.forbids or grammar.ASKS.search(old.text):
            return _permitted(change, target, common)
        # Stopping something ends a duty to do it, but only repeats a ban on it.
        case "release" if _one_of_them(change, target):
            return None
        case "release" if "wait for" in new.text and not (
            "wait" in old.text or grammar.ASKS.search(old.text)
        ):
            return None
        case "release" if (
            weight(naming(common.shared)) >= 1
            or _about_asking(change, target)
            or (same_thing and old.demands)
        ):
            lifts = grammar.RESTRAINT.search(new.text) or cues.INDIFFERENT.search(new.text)
            ends = not old.forbids or lifts or _about_asking(change, target)
            return _reversed(target, common, 0.15) if ends else None
        case "narrow" if target.recent and target.ruling and (same_thing or common.of_old >= 0.5):
            sweeping = grammar.UNIVERSAL.search(old.text) and common.of_old >= 0.5
            return _narrowed(change, target) if change.mood.narrows or sweeping else None
        case "swap" | "offer" if new.forbids != old.forbids and _turns_about(change, target, common):
            return "replace"
    return change.limit if target.ruling and common.anchored and common.of_old >= 0.5 else None


def _turns_about(change: Amendment, target: Target, common: Overlap) -> bool:
    """The same words with the opposite sign. "Actually, push to main" may be an order for this once."""
    if not naming(common.shared) or min(common.of_new, common.of_old) < 0.8 or not change.mood.reacts:
        return False
    if change.clause.forbids:
        return change.mood.corrects and not change.values
    if cues.RELENTS.search(change.clause.text) and target.recent:
        return True
    return change.mood.reconsiders or (target.recent and bool(grammar.USES.search(change.clause.text)))


def _unnamed(change: Amendment, target: Target, common: Overlap) -> How | None:
    """The change shares no word with the clause, so it can only point back: "forget that rule"."""
    if target.requests:
        return None
    text, old = change.clause.text, target.clause
    echoed = target.echoes(change.context) or ("freeze" in text and "freeze" in old.text)
    match change.move:
        case "withdraw" if not common.foreign or (
            cues.RECALLS.search(text) and target.echoes(change.subject)
        ):
            # A reason that has nothing to do with it may point elsewhere, so it must plainly be a rule.
            plain = old.forbids or old.demands or (target.ruling and not naming(change.context))
            return "revoke" if echoed or (plain and cues.RECALLS.search(text)) else "conflict"
        # "Dad isn't coming, so forget that altitude thing" names the rule in its own words.
        case "withdraw" if target.ruling and cues.RECALLS.search(text) and weight(naming(common.added)) <= 1:
            return "revoke" if change.mood.news and overlap(change.context, old).anchored else None
        case "undo" if target.ruling and target.echoes(change.context, loosely=False) and not change.new_task:
            return "revoke"
        case "undo" if target.turns_ago == 1 and not change.context:
            return "conflict"  # it may as well mean a command that never became an entry
        case "release" if not common.foreign and target.ruling:
            if old.forbids:
                return "revoke" if echoed and grammar.RESTRAINT.search(text) else None
            named = target.echoes(change.context, loosely=False) and not common.added
            return "revoke" if cues.OUTLIVED.search(text) or named else None
        case "permit" if old.forbids and echoed and not common.added:
            return (
                "revoke"
                if cues.PERMITS.search(text) and (cues.NOW.search(text) or change.mood.lasting)
                else None
            )
        case "narrow" if (
            old.forbids and change.mood.narrows and change.mood.reacts and cues.ONLY.search(text)
        ):
            return _narrowed(change, target)
    return None


def _withdrawn(target: Target, common: Overlap) -> How | None:
    if all(word.measure == "number" for word in common.shared) or target.requests:
        return None
    if common.adds_scope:
        return "exception" if common.of_new >= 0.5 else None
    if target.recent:
        in_passing = weight(naming(common.omitted)) > MOST_OMITTED and weight(common.shared) < 2
        return "revoke" if (not common.foreign or common.of_new > 0.5) and not in_passing else "conflict"
    if common.foreign or not common.anchored:
        return None
    return "revoke" if target.ruling and (weight(common.shared) >= 2 or common.of_old >= 0.3) else "conflict"


def _permitted(change: Amendment, target: Target, common: Overlap) -> How | None:
    text = change.clause.text
    # "You can deploy now" gives the approval that "never deploy without my approval" asks for.
    if grammar.ASKS.search(target.clause.text) and not _about_asking(change, target):
        return None
    # "Renaming is fine now" names the very act.
    if target.recent and grammar.GERUND.match(text) and cues.NOW.search(text) and not common.added:
        return "revoke" if any(word.acting for word in common.shared) or common.of_old >= 0.5 else None
    awaited = cues.PENDING.search(target.clause.text) and cues.NOW.search(text)
    if awaited and target.recent and not common.added and not naming(common.omitted):
        return "revoke"
    if not (
        common.anchored or grammar.PRONOUN.search(text) or target.echoes(change.context) or "without" in text
    ):
        return None
    # "The logs are fine now" is news, not leave to delete them.
    if not cues.PERMITS.search(text) and any(word.acting for word in common.omitted):
        return None
    if any(word.acting for word in common.added) and common.omitted:
        return None
    if "go ahead" in text and not (change.mood.lasting or awaited or "whenever" in text):
        return "once" if common.of_old >= 0.5 else None
    lasts = cues.NOW.search(text) or change.mood.lasting or "changed my mind" in text
    # "Sundays are fine again" frees the very day that the ban was about.
    day = all(word.measure == "weekday" and word.scoping for word in common.kept)
    if day and common.kept and lasts and target.recent and not common.added:
        return "revoke"
    if _leaves_the_object(target, common) or (not lasts and _for_a_case(change, target)):
        return "exception" if common.anchored and not common.foreign else None
    if target.recent and not common.added:
        explained = grammar.PRONOUN.search(text) or target.echoes(change.context)
        # It names all that was forbidden, but for the place: "no emojis in posts", "emojis are ok now".
        whole = common.anchored and all(word.scoping for word in naming(common.omitted))
        if whole and (lasts or not naming(common.omitted)) and not target.requests:
            return "revoke"
        if explained:
            return "revoke" if lasts else "once"
    if any(word.scoping for word in common.omitted):
        return None
    return _reversed(target, common, 0.5)


def _leaves_the_object(target: Target, common: Overlap) -> bool:
    """Leave to "email the client" is none to "email the client's lawyer"."""
    text, last = target.clause.text, common.kept[-1].start if common.kept else 0
    aside = grammar.ASIDE.search(text, last)
    end = aside.start() if aside else len(text)
    after = [word for word in naming(common.omitted) if last < word.start < end and not word.scoping]
    return bool(naming(common.kept)) and weight(after) >= 1 and not any(w.scoping for w in common.omitted)


def _for_a_case(change: Amendment, target: Target) -> bool:
    """A reason that is neither news nor about the rule describes one case: "it's a small chart, so …"."""
    if change.mood.reacts or change.mood.news or target.echoes(change.context):
        return False
    return change.motivated and bool(naming(change.context))


def _one_of_them(change: Amendment, target: Target) -> bool:
    """To "drop the example" is to drop one, and leaves "always give an example" as it was."""
    named = re.search(r"\b(?:drop|ditch|lose|cut) the (?:\w{1,12} )?(\w{0,20}[^s\W])\W?$", change.clause.text)
    if not named or change.mood.lasting:
        return False
    return bool(re.search(rf"\ban? (?:\w{{1,12}} )?{named[1]}\b|\b{named[1]}s\b", target.clause.text))


def _about_asking(change: Amendment, target: Target) -> bool:
    return bool(grammar.ASKS.search(change.clause.text) and grammar.ASKS.search(target.clause.text))


def _reversed(target: Target, common: Overlap, least: float) -> How | None:
    if not target.recent and (common.of_old < 0.6 or not common.anchored):
        return None
    if target.requests or common.of_old < (least if target.ruling else 0.5):
        return None
    if common.foreign:
        return None if naming(common.omitted) else "exception"
    # "You can read them" lifts no ban on editing them.
    # Nor does "no need to ask before installing" end a duty to ask before paying.
    other = any(word.acting for word in common.omitted) or (
        naming(common.omitted) and not naming(common.shared)
    )
    return None if other and any(word.acting for word in common.added) else "revoke"


def _narrowed(change: Amendment, target: Target) -> How | None:
    """A rule that is stated anew can go; "it only applies to X" makes no sense without it."""
    new, old = change.clause, target.clause
    if cues.APPLIES.search(new.text):
        return "exception"
    restated = new.forbids == old.forbids or _about_asking(change, target)
    return "narrow" if restated and (change.mood.reacts or cues.ONLY.search(new.text)) else None
