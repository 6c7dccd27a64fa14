"""Takes a reply into its session: the model's items, the marks that link the next request, and claims."""

from msgspec import Struct

from ledger.contract.teaching import catch_up, spend_permissions
from ledger.language.claims import claims_completion
from ledger.language.questions import closing_question
from ledger.prompt import Prompt, Reply, item
from ledger.sessions.descent import covered
from ledger.sessions.events import Held, Replied, Summarised, Warmed
from ledger.sessions.linking import reply_mark
from ledger.sessions.marks import response_mark, retry_mark, summary_mark, telling_phrases
from ledger.sessions.rewording import unstamped
from ledger.sessions.session import Session
from ledger.sessions.view import View, extended, shared_prefix
from ledger.turns.claims import judge_claim
from ledger.turns.tools import Tools, take_call

_SUMMARY_PHRASES = 24
_SUMMARY_MARKS = 6
_SHORTEST_SUMMARY = 200
_TRUNCATION_SLACK = 256


class Sent(Struct, frozen=True):
    """How the session stood when a request went upstream. Others may pass before its reply comes."""

    view: View
    pins: int
    tokens: int
    chains: bool
    """The dialect lets a later request refer to this one's response."""
    warns: bool
    """An unsupported claim raises an alert."""

    @classmethod
    def of(cls, session: Session, *, chains: bool, warns: bool) -> "Sent":
        return cls(session.windows.view, session.pins.made, session.archive.tokens, chains, warns)


def needs_labels(session: Session, reply: Reply) -> bool:
    """A call may break a rule that was just typed, and a claim may fall short of a condition."""
    return bool(session.contract.unread) and (
        any(item.role == "call" for item in reply.items)
        or claims_completion(reply.last_attempt or reply.text)
    )


def take_reply(session: Session, prompt: Prompt, sent: Sent, reply: Reply, tools: Tools, now: float) -> None:
    response = reply.id if sent.chains else ""
    if response and reply.state != "failed":
        session.pending_marks += map(
            response_mark, (response, *(() if session.opened.named else reply.stored))
        )
    if prompt.kind == "compaction":
        if reply.state in ("complete", "incomplete"):
            _take_summary(session, prompt, reply, response)
    elif prompt.kind == "side":
        if prompt.warms and response:
            session.emit(Warmed(response))
    elif reply.state == "failed" or not (reply.items or reply.id):
        if not session.windows.replied.accepted:
            session.pending_marks.append(retry_mark(prompt))
    else:
        _take_answer(session, prompt, sent, reply, response, tools, now)


def _take_summary(session: Session, prompt: Prompt, reply: Reply, response: str) -> None:
    text = reply.text
    # Some harnesses keep only this part, and drop the model's notes to itself.
    inner = text.partition("<summary>")[2].rpartition("</summary>")[0]
    phrases = telling_phrases(inner or text, _SUMMARY_PHRASES)
    opaque = [said for said in reply.items if said.role == "compaction"]
    session.pending_marks += [*map(summary_mark, phrases[:_SUMMARY_MARKS]), *(said.key for said in opaque)]
    covers, numbers = covered(session, prompt), session.add_items(opaque)
    held = View(extended((), numbers)) if response and opaque else None
    session.emit(Summarised(phrases, response if held else "", held, covers))


def _take_answer(
    session: Session, prompt: Prompt, sent: Sent, reply: Reply, response: str, tools: Tools, now: float
) -> None:
    if needs_labels(session, reply):
        catch_up(session)
    truncated = _truncated(session, prompt, sent, reply)
    numbers = session.add_items(reply.items)
    session.pending_marks += [
        reply_mark(key, said) for key in _asked(session, prompt) for said in reply.items
    ]
    for number, said in zip(numbers, reply.items, strict=True):
        if said.role == "call":
            take_call(session, said, number, prompt.guard_modes, tools, now)

    text = (reply.text if reply.last_attempt is None else reply.last_attempt) if reply.ends_turn else ""
    question = closing_question(text) if text else ""
    session.emit(
        Replied(
            accepted=sent.view.taken,
            pins=sent.pins,
            response=response,
            held=_held(session.windows.view, sent.view, numbers) if response else None,
            input_tokens=reply.usage.input,
            truncated=truncated,
            ends_turn=reply.ends_turn,
            question=question,
            phrases=telling_phrases(text, _SUMMARY_MARKS) if len(text) >= _SHORTEST_SUMMARY else (),
        )
    )
    if text and session.opened.relation != "subagent" and (reply.finishes or claims_completion(text)):
        judge_claim(session, text, numbers[-1], now, warn=sent.warns, has_tools=prompt.has_tools)
    if reply.ends_turn and not question:
        spend_permissions(session, now)


def _asked(session: Session, prompt: Prompt) -> list[int | None]:
    """The keys that the item which a reply answers may have in the next request, where it has lost its stamp."""
    keys: list[int | None] = []
    for asked in (one for one in reversed(prompt.items) if one.role in ("user", "result")):
        keys.append(asked.key)
        own = asked.text if asked.role == "result" else unstamped(asked.text, session.windows.stamps)
        if own is not asked.text and own:
            keys.append(item("user", own).key)
        if own or asked.role == "result":
            break
    return keys or [None]


def _held(current: View, sent: View, replied: range) -> Held:
    runs = sent.runs
    # The reply lengthens the last run, or follows it.
    kept = (
        max(len(runs) - 1, 0) if runs is current.runs else shared_prefix(list(current.runs), list(runs[:-1]))
    )
    return Held(
        kept, extended(runs[kept:], replied), None if sent.anchors == current.anchors else sent.anchors
    )


def _truncated(session: Session, prompt: Prompt, sent: Sent, reply: Reply) -> bool:
    """Whether the server has dropped history, and the rules may be next. Only the usage shows it."""
    windows = session.windows
    before, seen = windows.replied.input_tokens, reply.usage.input
    if not (prompt.truncates and before and seen) or windows.turn_counts[-1] < 2:
        return False
    grown = sent.tokens - windows.tokens_at_reply
    stalled = seen < before - _TRUNCATION_SLACK or (grown > _TRUNCATION_SLACK and seen - before < grown // 4)
    return stalled and sent.tokens - session.pins.tokens_at_rules > seen // 2
