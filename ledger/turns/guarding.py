"""Which of a session's rules a tool call breaks, given what the user has allowed since. Nothing here changes state."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from ledger.evidence.observation import Action
from ledger.guards.branches import branch_for
from ledger.guards.calls import Act, acts_of
from ledger.guards.guard import Ban
from ledger.guards.matching import allows, broken, phrase
from ledger.guards.permissions import (
    agrees,
    asks_for_work,
    asks_to_go_ahead,
    is_only_yes,
    lifted_subject,
    may_last,
    may_relent,
    offered_in,
    permissions_in,
    refuses,
)
from ledger.guards.rules import is_lasting_ban, may_forbid
from ledger.language.terms import terms
from ledger.project import Project
from ledger.prompt import GuardMode, GuardModes
from ledger.sessions.contract import Contract
from ledger.sessions.entry import Entry
from ledger.sessions.session import Session

_MOST_LOOKED_BACK = 400


class Breach(NamedTuple):
    entry: Entry
    action: str
    """The name, in `guards.actions`, of what the rule forbids."""
    what: str
    """One short printable line, such as "runs git push origin main"."""
    ask: bool
    """The rule only wants the user to be asked first."""


def mode_of(session: Session, entry: Entry, modes: GuardModes) -> GuardMode:
    if entry.guard and entry.guard.block:
        return "block"
    return modes.team if session.is_imposed(entry) else modes.own


def is_guarded(session: Session) -> bool:
    """Whether a call in this turn could break a guard, counting what a turn that is still unread may say."""
    contract = session.contract
    if any(_bans(contract, entry) for entry in contract.guarded.values()):
        return True
    unread = (part for turn in contract.unread if not turn.doubtful for part in turn.parts)
    return any(not part.pasted and may_forbid(part.text) for part in unread)


def blocking_view(session: Session, modes: GuardModes, *, only_firm: bool = False) -> Session | None:
    """A copy for `breaches` that holds only the guards that block, if there are any. Later turns leave it alone.

    With `only_firm`, it leaves out those that the user's words can open.
    """
    contract = session.contract
    blocking = {
        name: entry
        for name, entry in contract.guarded.items()
        if mode_of(session, entry, modes) == "block" and (not only_firm or _is_firm(session, entry))
    }
    if not any(_bans(contract, entry) for entry in blocking.values()):
        return None
    entries, unreviewed = dict(contract.entries), dict(contract.unreviewed)
    copy = replace(contract, entries=entries, guarded=blocking, unreviewed=unreviewed, unread=[])
    return replace(session, contract=copy)


def breaches(session: Session, call: Action) -> list[Breach]:
    """At most one for each entry. It knows only the turns that have been read: see `teaching.catch_up`."""
    contract, found = session.contract, []
    acts = list(acts_of(call, branch_at(session, call))) if contract.guarded else []
    for entry in contract.guarded.values():
        for ban, act in broken(_bans(contract, entry), acts, session.project, checkout_for(session, entry)):
            if not _is_allowed(session, entry, ban, act):
                found.append(Breach(entry, ban.action, phrase(ban, act), ban.ask))
                break
    return found


def branch_at(session: Session, call: Action) -> str:
    return branch_for(call, session.work.branch, session.work.head)


def checkout_for(session: Session, rule: Entry) -> Project | None:
    """A kept rule names paths from the top of the checkout, and any other from the working folder."""
    return session.located if rule.is_kept and session.whereabouts.checkout else None


def has_guard(contract: Contract, entry: Entry) -> bool:
    return entry.in_force and bool(_bans(contract, entry))


def why_idle(session: Session, entry: Entry) -> str:
    """Why an entry's guard lets every call pass, whatever the modes, if it does."""
    if entry.guard_off:
        return "its guard is switched off in this session"
    if entry.guard and any(ban.hold for ban in entry.guard.bans) and not _bans(session.contract, entry):
        return "it was meant for one turn"
    in_doubt = not session.is_imposed(entry) and _is_in_doubt(session.contract, entry)
    return "later words change it in a way that only the model can judge" if in_doubt else ""


def _bans(contract: Contract, entry: Entry) -> tuple[Ban, ...]:
    # Most of what the first release called a rule was none.
    if not entry.guard or (entry.id in contract.unreviewed and not is_lasting_ban(entry.whole)):
        return ()
    return tuple(ban for ban in entry.guard.bans if not ban.hold or entry.turn == _this_turn(contract))


def _is_firm(session: Session, entry: Entry) -> bool:
    return session.is_imposed(entry) and not any(ban.ask for ban in _bans(session.contract, entry))


def _this_turn(contract: Contract) -> int:
    """A sub-agent counts no turns of its own, and is handed its parent's."""
    typed = (entry.turn for entry in reversed(contract.entries.values()) if entry.source == "typed")
    return max(contract.turns, next(typed, 0))


def _is_allowed(session: Session, rule: Entry, ban: Ban, act: Act) -> bool:
    contract, imposed = session.contract, session.is_imposed(rule)
    if imposed and not ban.ask:
        return False
    if ban.ask and _was_asked(contract, ban):
        return True
    if not imposed and _is_in_doubt(contract, rule):
        return True
    if (ban.proposed and _speaks_of(contract, rule, ban)) or _is_overtaken(contract, rule, ban):
        return True
    top = within.checkout if (within := checkout_for(session, rule)) else session.project
    return any(allows(permit, ban, act, top) for permit in _permits(session, rule, ban))


def _is_spoken(entry: Entry) -> bool:
    return entry.source == "typed" and entry.status != "undone" and not (entry.pasted or entry.doubtful)


def _of_turn(contract: Contract, turn: int) -> list[Entry]:
    return [entry for entry in contract.entries.values() if entry.turn == turn and _is_spoken(entry)]


def _was_asked(contract: Contract, ban: Ban) -> bool:
    """The user has said yes to a general question, or to words that standfast did not see as a question."""
    # A tool's name is in nobody's question, so any answer counts.
    if ban.action == "call" and contract.confirmed:
        return True
    said = _of_turn(contract, _this_turn(contract))
    if not (said and said[0].question):
        return bool(said) and is_only_yes(" ".join(entry.text for entry in said))
    question = said[0].question
    # Any offer of work is an offer to change files.
    is_general = ban.action == "write" or asks_to_go_ahead(question)
    names_it = any(permit.action == ban.action and permit.targets for permit in offered_in(question))
    return _accepts(said[0].text) and is_general and not names_it


def _accepts(answer: str) -> bool:
    """A yes, or a choice among the agent's options."""
    # Its tables take long to load, and `standfast show` needs none of them.
    from ledger.language.questions import is_answer

    return agrees(answer) or (is_answer(answer) and not refuses(answer))


def _later(contract: Contract, rule: Entry) -> list[Entry]:
    return [entry for entry in _of_turn(contract, _this_turn(contract)) if entry.turn > rule.turn]


def _is_overtaken(contract: Contract, rule: Entry, ban: Ban) -> bool:
    """A new request for work cannot be met under "change nothing" or "only edit app.py"."""
    sweeping = ban.action == "write" and not (ban.targets or ban.ask or rule.origin)
    files_only = all("." in glob.rpartition("/")[2] for glob in ban.but)
    return sweeping and files_only and any(asks_for_work(entry.text) for entry in _later(contract, rule))


def _speaks_of(contract: Contract, rule: Entry, ban: Ban) -> bool:
    """The tables read no permission in the rule's language either, so any later word of its subject may be one."""
    subject = terms(f"{rule.text} {ban.action.replace('-', ' ')}")
    said = _later(contract, rule)
    return any(not subject.isdisjoint(terms(f"{entry.question} {entry.text}")) for entry in said)


def _is_in_doubt(contract: Contract, rule: Entry) -> bool:
    """Later words change the rule in a way that the tables cannot read, so only the model can tell what is left."""
    later = (entry for entry in _since(contract, rule) if entry.turn > rule.turn and not rule.origin)
    for entry in later:
        subject = lifted_subject(entry.text, is_this_turn=entry.turn == _this_turn(contract))
        if subject == "" or (subject and not terms(subject).isdisjoint(terms(rule.whole))):
            return True
    linked = (contract.entries.get(name) for name in (*rule.exceptions, *rule.conflicts))
    return any(
        other.in_force
        and _may_revise(other, rule)
        and not (permissions_in(other.text) or is_lasting_ban(other.whole))
        for other in filter(None, linked)
    )


def _may_revise(later: Entry, rule: Entry) -> bool:
    """The reader also links a new request that has nothing to do with the rule."""
    is_related = not terms(rule.whole).isdisjoint(terms(later.whole))
    return is_related or may_relent(later.text) or not later.text.isascii()


def _permits(session: Session, rule: Entry, ban: Ban) -> Iterator[Ban]:
    contract = session.contract
    turn = _this_turn(contract)
    said = _of_turn(contract, turn)
    if said and (question := said[0].question):
        if _accepts(said[0].text):
            yield from offered_in(question)
        # "Push it", "To which remote?", "origin" is one turn to the user. "Anything else?", "no" is not.
        if not refuses(said[0].text) and (not offered_in(question) or asks_to_go_ahead(question)):
            said += _of_turn(contract, turn - 1)
    for entry in said:
        yield from (permit for permission in permissions_in(entry.text) for permit in permission.permits)
    for entry in () if session.is_imposed(rule) else _since(contract, rule):
        for permission in permissions_in(entry.text) if may_last(entry.text) else ():
            # After "ask me first", "you can push" is the answer and no new rule.
            if permission.span == "always" or (permission.span == "unsaid" and not ban.ask):
                yield from permission.permits


def _since(contract: Contract, rule: Entry) -> Iterator[Entry]:
    """What was typed from the rule's last mention on, newest first."""
    for entry in islice(reversed(contract.entries.values()), _MOST_LOOKED_BACK):
        if _is_spoken(entry) and entry.status != "revoked":
            yield entry
        if entry.id == rule.id or entry.whole == rule.whole:
            return
