"""Decides what a request does to its session's history: goes on, branches off, or opens a window.

Harness signals settle a case where they exist. Otherwise it rests on what the model could see before
and cannot see now, so it works for a client that nobody has described.
"""

from msgspec import Struct

from ledger.prompt import HISTORY, SUMMARIES, Prompt, Role
from ledger.sessions.alignment import NEW, Alignment, last_kept
from ledger.sessions.events import Cause
from ledger.sessions.marks import phrases_in, share_held
from ledger.sessions.session import Session

RECOGNISED = 0.5
"""The share of a summary's sentences that a message must hold to be that summary."""


class Shift(Struct, frozen=True):
    cause: Cause | None = None
    """Why a window opens, if one does."""
    branch: int | None = None
    """The last item that a branch keeps."""
    floor: int = 0
    summaries: frozenset[int] = frozenset()
    """The positions of new items that are summaries, whatever their role says."""
    scripted: tuple[int, ...] = ()
    """Turns that passed for the user's and prove to be the harness's."""


def shift(session: Session, prompt: Prompt, alignment: Alignment) -> Shift:
    archive, windows = session.archive, session.windows
    numbers, hint = alignment.numbers, prompt.thread.window
    added = range(alignment.shared, len(numbers))
    told = None if hint is None or windows.hint is None else hint != windows.hint

    def role(position: int) -> Role:
        number = numbers[position]
        return prompt.items[position - alignment.offset].role if number == NEW else archive.roles[number]

    compacted = next((position for position in reversed(added) if role(position) == "compaction"), None)
    if alignment.base is None:
        return Shift()
    lost = _lost(session, alignment)
    if not lost:
        if compacted is not None and numbers[compacted] in alignment.view.numbers():
            # Only the opening has changed, as when Codex resumes. This item opened the present window.
            return Shift(floor=compacted if alignment.view.floor else 0)
        if compacted is not None:
            return Shift("compaction", floor=compacted)
        if windows.truncated:
            return Shift("truncation", floor=len(alignment.old))
        return Shift("empty") if told else Shift(floor=min(alignment.view.floor, alignment.shared))

    summaries, scripted = _summaries(session, prompt, alignment)
    if compacted is not None:
        return Shift("compaction", summaries=summaries)
    if summaries or any(role(position) in SUMMARIES and numbers[position] == NEW for position in added):
        return Shift("summary", summaries=summaries, scripted=scripted)

    kept = [number for number in numbers if number != NEW and archive.roles[number] in HISTORY]
    if told or not kept:
        if told is False:
            return Shift(branch=lost[0] - 1)
        return Shift("summary" if windows.summarised else "sliding" if kept else "empty")

    present = set(kept)
    answered = any(number >= alignment.view.taken for number in kept)
    in_view = [number for number in alignment.old if number in present]
    trailed = all(archive.roles[n] == "user" and n >= alignment.old[-len(lost)] for n in lost)
    if answered and in_view and trailed:
        return Shift(scripted=tuple(lost))  # sent once after the history and never again
    if answered or (in_view and lost[0] < in_view[-1]):
        return Shift("summary" if windows.summarised else "sliding")

    # Only the end is gone.
    last = last_kept(session, alignment)
    if last is None:
        return Shift("sliding")
    if "user" not in archive.roles[last + 1 : alignment.view.taken] and not any(
        archive.roles[number] == "user" for number in lost
    ):
        return Shift(floor=min(alignment.view.floor, alignment.shared))
    following = [role(p) for p in range(numbers.index(last) + 1, len(numbers)) if role(p) in HISTORY]
    # A client that keeps only its first message follows it with text that never stood there.
    plausible = not following or archive.roles[last] != "user" or archive.roles[lost[0]] == "user"
    if told is False or (
        plausible and not windows.summarised and any(archive.roles[n] == "user" for n in kept)
    ):
        return Shift(branch=last)
    return Shift("summary")


def first_shift(session: Session, prompt: Prompt, alignment: Alignment) -> Shift:
    """A session's first turn opens no window, though it may hold a summary."""
    return (
        Shift(summaries=_summaries(session, prompt, alignment)[0]) if session.windows.summaries else Shift()
    )


def _lost(session: Session, alignment: Alignment) -> list[int]:
    if alignment.extends:
        return []
    present = {*alignment.numbers, *alignment.rewritten}
    return [
        n
        for n in alignment.old[alignment.shared :]
        if n not in present and session.archive.roles[n] in HISTORY
    ]


def _summaries(
    session: Session, prompt: Prompt, alignment: Alignment
) -> tuple[frozenset[int], tuple[int, ...]]:
    """New messages that hold a summary which the proxy relayed, and the turn that asked for it unnoticed."""
    contract = session.contract
    found: set[int] = set()
    scripted: tuple[int, ...] = ()
    own = alignment.numbers[alignment.offset :]
    # A reply that is still in the history is being quoted, not used as a summary.
    reply_gone = not any(number >= alignment.view.taken for number in own)
    for index, (number, item) in enumerate(zip(own, prompt.items, strict=True)):
        if number != NEW or item.role not in ("user", "assistant", "context", "summary"):
            continue
        phrases = set(phrases_in(item.text))
        if any(share_held(summary, phrases) >= RECOGNISED for summary in session.windows.summaries):
            found.add(index + alignment.offset)
        elif reply_gone and share_held(session.windows.replied.phrases, phrases) >= RECOGNISED:
            found.add(index + alignment.offset)
            if (
                contract.turn_item not in own
                and contract.turns > 1
                and contract.turn_item == alignment.old[-1]
            ):
                scripted = (contract.turn_item,)
    return frozenset(found), scripted
