"""Traces a request that has no id to its session, by content that the proxy relayed before.

A wrong link would put one conversation's words into another, so every doubt ends in no link.
"""

import re
from collections import deque
from collections.abc import Sequence
from typing import Protocol

from ledger.project import unpacked
from ledger.prompt import FROM_MODEL, HISTORY, Item, Prompt, item
from ledger.sessions.alignment import NEW, Alignment, align
from ledger.sessions.descent import MESSAGES_READ, messages_in, words_at
from ledger.sessions.marks import bytes_held, keys_mark, phrases_in, share_held, summary_mark
from ledger.sessions.rewording import is_cut_from, says_clipped
from ledger.sessions.session import Session

_DISTINCT_REPLY = 80
"""A reply of this many bytes is no stock phrase."""
_DISTINCT_CALL_ID = 16
_DISTINCT_RUN = 4
"""This many short items in a row are as telling as one long one."""
_WHOLE_PAST = 3
"""The fit of a history that holds everything that a session has seen up to there."""
_SAME_SUMMARY = 0.8
_SAME_STAMP = 0.6
_REPLIES_TRIED = 12
_PHRASES_TRIED = 800
_REWORDED_TRIED = 3
_CALLS_TRIED = 8
_NEAR = 120
_CALL_ID = re.compile(
    rf"(?<![\w-])(?=[a-zA-Z_-]{{0,80}}\d)[\w-]{{{_DISTINCT_CALL_ID},80}}+(?![\w-])", re.ASCII
)
_TEXT_TRIED = 100_000
_WORD = re.compile(r"[^\W\d]+")
_NAME = re.compile(r"[\w./-]{2,200}")
_SPEAKS_OF_SUMMARY = re.compile(r"(?i)summar|recap|so far|(?:earlier|previous) conversation|摘要|总结")
_WRITTEN_CALL = re.compile(
    r"""["']id["']: ?["']([\w-]{1,80})["'].{0,80}?["']name["']: ?["']([\w.-]{1,80})["']"""
)
_ACKNOWLEDGES = re.compile(
    r"(?i)\W{0,4}(?:ok(?:ay)?|got it|understood|acknowledged|noted|thanks|thank you|sure|alright|will do"
    r"|i understand|i see|好的|收到|明白)(?![a-z])"
)
_LONGEST_ACKNOWLEDGEMENT = 200


class Directory(Protocol):
    """One user's sessions."""

    def marked(self, marks: Sequence[int]) -> list[Session]:
        """The sessions that hold any of the marks, latest first."""

    def session(self, session_id: str) -> Session | None: ...

    def create(self) -> Session: ...


def reply_mark(before: int | None, reply: Item) -> int:
    """A stock reply is marked together with the item that it answers; a distinct one by itself."""
    return reply.key if _distinct(reply) or before is None else keys_mark((before, reply.key))


def _distinct(reply: Item) -> bool:
    if reply.role == "call":
        return len(reply.call_id) >= _DISTINCT_CALL_ID
    return reply.role == "compaction" or len(reply.text[:_DISTINCT_REPLY].encode()) >= _DISTINCT_REPLY


def by_history(prompt: Prompt, directory: Directory) -> Session | None:
    """The session that gave the latest reply in this history."""
    tried, folder = 0, unpacked(prompt.project)[0] or None
    for position in range(len(prompt.items) - 1, -1, -1):
        reply = prompt.items[position]
        if reply.role not in FROM_MODEL:
            continue
        if (tried := tried + 1) > _REPLIES_TRIED:
            break
        asked = next(
            (p for p in range(position - 1, -1, -1) if prompt.items[p].role in ("user", "result")), None
        )
        mark = reply_mark(None if asked is None else prompt.keys[asked], reply)
        fits = [(_fit(session, prompt, position), session) for session in directory.marked([mark])]
        # A conversation may have begun in the same words in another project, whose rules are not for this one.
        fits = [(fit, session) for fit, session in fits if fit and session.project == folder] or fits
        best = max((fit for fit, _ in fits), default=0)
        if best:
            found = [session for fit, session in fits if fit == best]
            # Sessions that the request continues from their very start are interchangeable.
            return found[0] if best >= _WHOLE_PAST else only(_holding_most(found, prompt))
        if tried > _REWORDED_TRIED or asked is None:
            continue
        if session := _by_reworded_reply(prompt, directory, asked, reply):
            return session
        if tried == 1 and (session := _by_reworded_message(prompt, directory, asked, position)):
            return session
    return None


def _holding_most(sessions: list[Session], prompt: Prompt) -> list[Session]:
    if len(sessions) == 1:
        return sessions
    counts = [sum(key in session.archive.latest for key in prompt.keys) for session in sessions]
    return [session for count, session in zip(counts, sessions, strict=True) if count == max(counts)]


def _by_reworded_message(prompt: Prompt, directory: Directory, asked: int, reply: int) -> Session | None:
    """A stock reply is marked with the message that it answered, which may since be clipped or without its stamp."""
    message = prompt.items[asked]
    if message.role != "user" or _distinct(prompt.items[reply]):
        return None
    own, latest = (set(_WORD.findall(one.text[:_TEXT_TRIED])) for one in (message, prompt.items[-1]))

    def was_reworded(session: Session) -> bool:
        said = words_at(session, session.contract.turn_item)
        if says_clipped(message.text):
            return is_cut_from(message.text, said)
        # A stamp that has left one message stands, much the same, in the latest.
        gone = set(_WORD.findall(said)) - own
        return len(gone & latest) >= _SAME_STAMP * len(gone)

    def fits(session: Session) -> bool:
        if message.key in session.archive.latest:  # a retry
            return session.windows.number == 0 and align(session, prompt).shared > reply
        return was_reworded(session) and bool(_fit(session, prompt, reply))

    return only(list(filter(fits, directory.marked(_first_and_last(phrases_in(message.text))))))


def _by_reworded_reply(prompt: Prompt, directory: Directory, asked: int, reply: Item) -> Session | None:
    """Some clients keep a reply in their own spelling: cut, added to, or with its tool calls written out."""
    if reply.role != "assistant":
        return None
    phrases = _first_and_last(phrases_in(reply.text))
    calls = [item("call", call_id=i, tool=tool) for i, tool in _WRITTEN_CALL.findall(reply.text[-8000:])]
    marks = [*phrases, *(reply_mark(prompt.keys[asked], call) for call in calls)]
    found = []
    for session in directory.marked(marks) if marks else ():
        traces = [
            *(session.archive.phrases.get(p, NEW) for p in phrases),
            *(session.archive.latest.get(c.key, NEW) for c in calls),
        ]
        traces = [
            number for number in traces if number != NEW and session.archive.roles[number] in FROM_MODEL
        ]
        if not traces or prompt.keys[asked] not in session.archive.latest:
            continue
        alignment = align(session, prompt)
        if alignment.numbers[asked] not in alignment.old:
            continue
        history = [n for n in alignment.old if session.archive.roles[n] in HISTORY]
        present = set(alignment.numbers)
        kept = len(present.intersection(history))
        # Either the request holds all that the session knows, or more than a sentence ties the two.
        whole = kept == len(history) and session.windows.number == 0
        latest = max(traces) >= alignment.view.taken
        turns_kept = session.windows.number == 0 and all(
            n in present for n in history if session.archive.roles[n] == "user"
        )
        if whole or turns_kept or kept >= _DISTINCT_RUN or (latest and (kept > 1 or kept == len(history))):
            found.append(((kept, latest), whole, session))
    best = max((fit for fit, _, _ in found), default=None)
    fitting = [(whole, session) for fit, whole, session in found if fit == best]
    return fitting[0][1] if fitting and (len(fitting) == 1 or fitting[0][0]) else None


def _fit(session: Session, prompt: Prompt, reply: int) -> int:
    """How well a history fits a session that holds its reply at the given position. Zero is not at all."""
    archive = session.archive
    alignment = align(session, prompt)
    numbers = alignment.numbers
    if alignment.extends and numbers[reply] != NEW and alignment.shared:
        latest = numbers[reply] >= alignment.view.taken
        return _WHOLE_PAST + 1 + latest if session.windows.number == 0 else _WHOLE_PAST - 1
    known = [archive.latest.get(key, NEW) for key in prompt.keys[: reply + 1]]
    earlier = [p for p in range(reply + 1) if prompt.items[p].role in HISTORY]
    # Files that a client hands over in a scripted exchange change as the work goes on.
    scripted = {
        p
        for p in earlier[-_DISTINCT_RUN - 1 : -2]
        if known[p] == NEW and is_acknowledged(prompt.items, p) and known[p + 1] != NEW
        if archive.roles[known[p + 1]] == "context"
    }
    earlier = [p for p in earlier if p not in scripted and p - 1 not in scripted]
    run = next((count for count, p in enumerate(reversed(earlier)) if known[p] == NEW), len(earlier))
    # "Go on" and "OK" say no more for being repeated.
    variety = len({prompt.keys[p] for p in earlier[len(earlier) - run :]})
    reworded = False
    if run == len(earlier):
        opening = next(
            (key for key, role in zip(archive.keys, archive.roles, strict=True) if role in HISTORY), None
        )
        if prompt.keys[earlier[0]] == opening:
            if known[reply] < alignment.view.taken:
                return _WHOLE_PAST  # a branch: the fork keeps nothing but what the request itself holds
            reworded = bool(alignment.rewritten)
    elif variety < _DISTINCT_RUN:
        # The same reply after other words is another conversation, unless those words stand for this one.
        stranger = earlier[-run - 1]
        reworded = _rewords(session, alignment, stranger, prompt.items[stranger])
        stands_in = prompt.items[stranger].role != "user" or session.windows.summarised or reworded
        if not stands_in and prompt.items[reply].role == "assistant":
            return 0
    telling = variety >= _DISTINCT_RUN or any(
        _distinct(prompt.items[p]) and prompt.items[p].role in FROM_MODEL for p in earlier[-run:]
    )
    # A stock reply may be the latest of any session, so what it answers has to be in view too.
    latest = variety > 2 and known[reply] >= alignment.view.taken and known[earlier[-2]] in alignment.old
    if not run or not (telling or reworded or latest):
        return 0
    return 1 + (known[reply] >= alignment.view.taken)


def _rewords(session: Session, alignment: Alignment, position: int, message: Item) -> bool:
    """Standing in an old message's place is not enough: it must share a sentence with it, or be cut from it."""
    sources = {session.archive.phrases.get(phrase) for phrase in phrases_in(message.text)}
    return any(
        at == position and (number in sources or is_cut_from(message.text, words_at(session, number)))
        for number, at in alignment.rewritten.items()
    )


def summarised_in(prompt: Prompt, directory: Directory) -> list[Session]:
    """The sessions that the summary which opens this history fits best."""
    for message in prompt.items[:MESSAGES_READ]:
        if message.role in ("call", "result", "compaction"):
            continue
        phrases = phrases_in(message.text)
        held = set(phrases)
        marked = directory.marked([summary_mark(phrase) for phrase in _first_and_last(phrases)])
        latest = max(marked, key=_updated, default=None)
        # A compaction that was traced to no session may have got the same summary as another's.
        scores = [
            ((_share_of_summary(session, message, held), session.windows.summarised), session)
            for session in marked
            if session.windows.summaries and (session.windows.views or session is latest)
        ]
        best = max((score for score, _ in scores), default=(0.0, False))
        if best[0] >= _SAME_SUMMARY:
            return [session for score, session in scores if score == best]
    return []


def _share_of_summary(session: Session, message: Item, held: set[int]) -> float:
    summary = max(reversed(session.windows.summaries), key=lambda summary: share_held(summary, held))
    # A short one could stand in any conversation, so it counts only where it is awaited.
    awaited = session.windows.summarised and (
        message.role != "system" or _SPEAKS_OF_SUMMARY.search(message.text)
    )
    telling = awaited or bytes_held(message.text, summary) >= _DISTINCT_REPLY
    return share_held(summary, held) if telling else 0.0


def by_quotation(prompt: Prompt, directory: Directory) -> Session | None:
    """The session whose turns this request holds flattened into a message."""
    phrases = [phrase for message in messages_in(prompt) for phrase in phrases_in(message)]
    ending = "\n".join(i.text for i in prompt.items[-MESSAGES_READ:] if i.role != "system")
    ending = ending[-_TEXT_TRIED:]
    held, calls, names = set(phrases), _written_calls(ending), set(_NAME.findall(ending))

    def score(session: Session) -> tuple[int, ...]:
        """How much of the session is quoted. What follows tells apart two runs of one task."""
        archive, windows = session.archive, session.windows
        turns, called = held.intersection(archive.phrases), len(calls.intersection(archive.latest))
        summed_up = {p for summary in windows.summaries for p in summary if p in held}
        # One sentence is enough for the second half of a compaction that is under way.
        enough = 1 if windows.summarised else max(min(2, len(archive.phrases)), 1)
        if not windows.views or not (called or len(turns | summed_up) >= enough):
            return ()
        in_view = set(windows.view.numbers())
        shown = {phrase for phrase, number in archive.phrases.items() if number in in_view}
        typed = {phrase for phrase in shown if archive.roles[archive.phrases[phrase]] == "user"}
        if typed and held.isdisjoint(typed) and not (called or summed_up or windows.summarised):
            return ()  # the same reply after other words
        files = len(names.intersection(session.work.record.files))
        return called, len(turns | summed_up), len(shown & held), files, -len(shown - held)

    marks = [mark for phrase in _first_and_last(phrases) for mark in (phrase, summary_mark(phrase))]
    scores = [(score(session), session) for session in directory.marked([*marks, *calls])]
    best = max((points for points, _ in scores), default=())
    return only([session for points, session in scores if points == best]) if best else None


def _written_calls(text: str) -> set[int]:
    """The keys that the last calls in a transcript may have. In any notation, a tool's name stands near the id."""
    return {
        item("call", call_id=found[0], tool=tool).key
        for found in deque(_CALL_ID.finditer(text), maxlen=_CALLS_TRIED)
        for tool in _NAME.findall(text, max(found.start() - _NEAR, 0), found.end() + _NEAR)
    }


def only(sessions: list[Session]) -> Session | None:
    """The one candidate, or the latest of several that hold the very same words, as a repeated run does."""
    if len(sessions) > 1 and len({tuple(e.text for e in s.contract.entries.values()) for s in sessions}) > 1:
        return None
    return max(sessions, key=_updated, default=None)


def _updated(session: Session) -> float:
    return session.updated


def by_open_call(prompt: Prompt, directory: Directory) -> Session | None:
    """The session that is waiting for a tool call whose argument is this request's task."""
    if any(i.role in FROM_MODEL for i in prompt.items):
        return None
    keys = [i.key for i in prompt.items if i.role == "user"]
    callers = [session for session in directory.marked(keys) if any(is_task(session, key) for key in keys)]
    return callers[0] if len(callers) == 1 else None


def is_task(session: Session, key: int) -> bool:
    return any(key in call.prompts for call in session.work.calls.values())


def _first_and_last(phrases: list[int]) -> list[int]:
    half = _PHRASES_TRIED // 2
    return phrases if len(phrases) <= _PHRASES_TRIED else phrases[:half] + phrases[-half:]


def is_acknowledged(items: Sequence[Item], index: int) -> bool:
    """Whether the item is a message whose reply is a bare "OK". A client may write both, to hand over a file."""
    following = items[index + 1 : index + 3]
    return (
        items[index].role in ("user", "context", "summary", "result")
        and not items[index].call_id
        and [other.role for other in following[:1]] == ["assistant"]
        and not any(other.role == "call" for other in following)
        and len(following[0].text) <= _LONGEST_ACKNOWLEDGEMENT
        and bool(_ACKNOWLEDGES.match(following[0].text))
    )
