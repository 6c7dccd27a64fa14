"""How much of a session a request without an id is shown to descend from.

Two conversations that open alike are twins: they cannot be told apart until they differ. So such a request gets a
session's later turns only if it holds something that came after them, or a summary of a request that did.
"""

from msgspec.structs import replace

from ledger.prompt import FROM_MODEL, Prompt
from ledger.sessions.alignment import NEW, Alignment, align, last_kept
from ledger.sessions.boundaries import RECOGNISED
from ledger.sessions.marks import phrases_in, share_held
from ledger.sessions.rewording import is_cut_from
from ledger.sessions.session import Session
from ledger.text import unescaped

MESSAGES_READ = 8


def messages_in(prompt: Prompt) -> list[str]:
    """The texts that may hold a flattened history."""
    return [i.text for i in prompt.items if i.role in ("user", "context", "summary")][-MESSAGES_READ:]


def words_at(session: Session, turn: int) -> str:
    return " ".join(f"{entry.context} {entry.text}" for entry in session.contract.said_at(turn))


def parted_at(session: Session, prompt: Prompt, alignment: Alignment) -> int | None:
    """The last item in common, if the user has typed more in the session than this request has seen."""
    compacting = session.windows.summarised or session.archive.previewed
    if not compacting and (alignment.extends or not _taught_after(session, _last_shown(session, alignment))):
        return None
    last = reach(session, prompt, alignment)
    return last if last is not None and _taught_after(session, last) else None


def reach(session: Session, prompt: Prompt, alignment: Alignment) -> int | None:
    """The latest item that the request holds, as it was, reworded or summarised."""
    # The last reply may be a summary, if the request for one passed for a turn.
    summaries = {session.windows.replied.phrases: len(session.archive.keys) - 1, **session.windows.summaries}
    covers = []
    for message in prompt.items[:MESSAGES_READ]:
        held = set() if message.call_id else set(phrases_in(message.text))
        covers += [last for summary, last in summaries.items() if share_held(summary, held) >= RECOGNISED]
    last = (
        _last_shown(session, alignment) if covers else last_kept(session, alignment, strict=prompt.anonymous)
    )
    # Standing in a turn's place is not enough: between two stock replies any message does.
    reworded = [
        number
        for number, position in alignment.rewritten.items()
        if is_cut_from(prompt.items[position].text, words_at(session, number))
    ]
    return max([*covers, *reworded, *(() if last is None else (last,))], default=None)


def _last_shown(session: Session, alignment: Alignment) -> int | None:
    """A twin may have got the same summary and typed the same words after it. Only the reply to them tells."""
    numbers = list(alignment.numbers)
    while numbers and (
        (last := numbers[-1]) == NEW
        or (session.archive.roles[last] not in FROM_MODEL and last < session.windows.replied.accepted)
    ):
        numbers.pop()
    numbers = [NEW if n != NEW and session.archive.roles[n] == "summary" else n for n in numbers]
    return last_kept(session, replace(alignment, numbers=numbers), strict=True)


def covered(session: Session, prompt: Prompt) -> int | None:
    """The last item that a summary of this request can stand for, or None for all of them."""
    if not prompt.anonymous:
        return None
    text = "\n".join(messages_in(prompt))
    last = reach(session, prompt, align(session, prompt))
    last = max(
        [NEW if last is None else last, *(session.archive.phrases.get(p, NEW) for p in phrases_in(text))]
    )
    # A turn may be too short to have a phrase.
    later = [
        e
        for e in session.contract.entries.values()
        if e.item > last and session.archive.roles[e.item] != "context"
    ]
    plain = unescaped(text) if later else ""
    return next((e.item - 1 for e in later if e.text not in text and e.text not in plain), None)


def _taught_after(session: Session, last: int | None) -> bool:
    if last is None:
        return True
    later = {
        (entry.question, entry.text)
        for entry in session.contract.entries.values()
        if entry.item > last and entry.status != "undone" and session.archive.roles[entry.item] != "context"
    }
    # One more "go on" holds no words that a twin has not typed too.
    return bool(
        later and later - {(e.question, e.text) for e in session.contract.in_force() if e.item <= last}
    )
