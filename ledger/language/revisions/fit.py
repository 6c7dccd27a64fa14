"""Decide what one change would do to one standing clause."""

from ledger.language.revisions import cues
from ledger.language.revisions.changes import Change
from ledger.language.revisions.clauses import Clause
from ledger.language.revisions.overlap import RETIRING, How, Overlap, overlap, spares_an_item, weight
from ledger.language.revisions.swaps import swap

# Past this many turns, a loose likeness is more often chance than a reference.
_RECENT = 6


def fit(change: Change, old: Clause, turns_ago: int, kind: str) -> tuple[How, float] | None:
    """How the change would revise the clause, and a score to compare with other clauses; or None."""
    if not old.words:
        return None
    ruling = kind in ("rule", "acceptance") or old.forbids or bool(cues.DEMANDS.search(old.text))
    common = overlap(change.subject, old)
    how = _taken_back(change, old, common, turns_ago)
    if not how and (swapped := swap(change, old, turns_ago)):
        how, common = swapped
    if not how:
        return None
    if how in RETIRING and spares_an_item(old, common.omitted):
        how = "exception"
    if how in RETIRING and change.limited:
        how = change.limited
    elif how == "exception" and change.limited == "once":
        how = "once"
    return how, common.score + 0.35 * ruling + 0.3 * (turns_ago == 1 and not common.shared)


def _taken_back(change: Change, old: Clause, common: Overlap, turns_ago: int) -> How | None:
    if change.move == "undo":
        return _undone(change, old) if turns_ago == 1 else None
    if common.shared < 1:
        return None
    match change.move:
        case "withdraw":
            return _withdrawn(common, turns_ago)
        case "forget" if not common.added and common.of_old >= 0.5:
            return "conflict" if old.forbids and not change.clause.forbids else "revoke"
        case "permit" if old.forbids or cues.RESTRICTS.search(old.text):
            return _permitted(change, old, common, turns_ago)
        case "release" if _releases(change.clause, old):
            return _reversed(common, turns_ago)
        case "narrow" if common.of_old >= 0.5:
            restated = change.clause.forbids == old.forbids and common.of_old >= 0.66
            return "narrow" if restated and not cues.APPLIES.search(change.clause.text) else "exception"
        case "swap" if change.corrects and change.clause.forbids != old.forbids:
            if min(common.of_new, common.of_old) >= 0.8 and not any(word.measure for word in old.words):
                return "replace" if old.forbids <= change.lasting else "conflict"
    return change.limited if common.of_old >= 0.5 else None


def _undone(change: Change, old: Clause) -> How:
    """A bare "scratch that" may as well mean a command that never became an entry."""
    follows_up = overlap(change.following, old).of_old >= 0.5
    return "revoke" if follows_up or cues.RULE.search(change.clause.text) else "conflict"


def _withdrawn(common: Overlap, turns_ago: int) -> How | None:
    if common.of_new < 0.5:
        return None
    if common.adds_scope:
        return "exception"
    if turns_ago > _RECENT:
        sure = not common.added and (common.shared >= 2 or common.of_old >= 0.3)
    else:
        sure = common.of_new > 0.5
    return "revoke" if sure else "conflict"


def _permitted(change: Change, old: Clause, common: Overlap, turns_ago: int) -> How | None:
    # "You can deploy now" gives the approval that "never deploy without my approval" asks for.
    if "ask" in old.keys and "ask" not in change.clause.keys:
        return None
    if any(word.scoping for word in common.omitted):
        return None
    if not change.lasting and not change.dated:
        return "exception" if common.of_old >= 0.5 else None
    return _reversed(common, turns_ago)


def _releases(new: Clause, old: Clause) -> bool:
    """Stopping something ends a duty to do it, but only repeats a ban on it."""
    return not old.forbids or bool(cues.RESTRAINT.search(new.text))


def _reversed(common: Overlap, turns_ago: int) -> How | None:
    if common.of_old < (0.5 if turns_ago <= _RECENT else 0.6):
        return None
    if common.adds_scope or any(word.naming for word in common.added) or weight(common.added) > 1:
        return None if common.omitted else "exception"
    return None if common.added and common.omitted else "revoke"
