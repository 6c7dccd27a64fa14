"""The resume document: Markdown for a person or an agent, made from the ledger with no model call."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

from ledger.contract.quoting import Wording, quotable, turns_of, wordings
from ledger.language.masking import mask
from ledger.recovery.diagnosis import conflicts
from ledger.recovery.history import pointer
from ledger.recovery.notes import describe
from ledger.sessions.entry import NO_ITEM, Entry
from ledger.sessions.session import Session
from ledger.turns.claims import shortfall, unproven
from ledger.turns.request import checkpoint_of

_HEADINGS = {
    "goal": "Goal",
    "rule": "Rules",
    "acceptance": "Finished only when",
    "said": "Also noted",
}
_QUOTED_CHARACTERS = 12_000
_MOST_ALERTS = 5
_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|(?<=\])[(:]")


def handoff(session: Session) -> str:
    sections = [
        f"# Handoff of session {session.id}",
        f"To resume, open a new session in any client, through standfast, with the line "
        f"`standfast: continue {session.id}`.",
        *([f"Project: {_plain(session.project)}"] if session.project else []),
        "## Contract\n\nThe user's own words, and rules that they or their team declared.",
        *contract(session, "### "),
        "## Checkpoint\n\nThe agent's own record, not the user's words.",
        _list(describe(checkpoint_of(session), session.id), "Nothing is on record."),
        "## Read first\n\nEach opens with `standfast history read POINTER`, or the `read_history` tool.",
        _list(_reading(session), "There is nothing to read yet."),
        "## Needs a person",
        _list(_for_a_person(session), "Nothing."),
    ]
    return "\n\n".join(sections) + "\n"


def contract(session: Session, mark: str = "") -> Iterator[str]:
    """What is labelled, as one list for each kind, and then the turns as they were typed."""
    in_force, worded = session.contract.in_force(), wordings(session)
    for kind, heading in _HEADINGS.items():
        entries = [e for e in in_force if e.kind == kind and (kind != "said" or e.source != "typed")]
        if entries:
            yield f"{mark}{heading}\n\n{_list((_entry(e, worded.get(e.id, Wording())) for e in entries), '')}"
    if turns := turns_of(session, set()):
        kept = {entry.id for turn in turns for entry in turn.entries if quotable(entry)}
        lines = [f"{turn.label} {turn.spelled(kept, mask)}" for turn in turns]
        fitting = max(sum(size <= _QUOTED_CHARACTERS for size in accumulate(map(len, reversed(lines)))), 1)
        older = f", less {len(lines) - fitting} older messages" if fitting < len(lines) else ""
        note = "What was meant to last still holds. One-off requests are not to be repeated."
        yield f"{mark}What the user typed, oldest first{older}\n\n{note}\n\n{_list(lines[-fitting:], '')}"
    if not in_force:
        yield "Nothing is in force."


def _entry(entry: Entry, wording: Wording) -> str:
    parts = [
        f"[{entry.id}]",
        f'(asked: "{entry.question}")' if entry.question else "",
        wording.around(entry, entry.whole, str),
        "(kept for the project)"
        if entry.is_kept
        else f"({entry.source})"
        if entry.source in ("policy", "adopted")
        else "",
        f"(evidence: {entry.evidence})" if entry.kind == "acceptance" else "",
    ]
    return " ".join(filter(None, parts))


def _reading(session: Session) -> Iterator[str]:
    def latest(role: str) -> int:
        return next(
            (n for n in reversed(range(len(session.archive.roles))) if session.archive.roles[n] == role),
            NO_ITEM,
        )

    goals = [entry for entry in session.contract.in_force() if entry.kind == "goal"]
    wanted = [
        ("The message that set the goal", goals[-1].item if goals else NO_ITEM),
        ("The user's latest message", session.contract.turn_item),
        ("The agent's latest message", latest("assistant")),
        *(
            (f"The failing `{r.command}`", r.item)
            for r in session.work.record.checks
            if r.outcome == "failed"
        ),
        *((f"The proof cited for {e.id}", e.attested) for e in session.contract.in_force()),
        ("The latest summary", latest("summary")),
    ]
    seen = {NO_ITEM}
    for label, item in wanted:
        if item not in seen:
            seen.add(item)
            window = max(window.number for window in session.windows.opened if window.item <= item)
            yield f"{label}: {pointer(session.id, window, item)}"


def _for_a_person(session: Session) -> Iterator[str]:
    if session.contract.question:
        yield f"Answer the agent's question: {session.contract.question}"
    for entry, other in conflicts(session):
        yield f"Decide between {entry} and {other}, which may conflict."
    for condition in unproven(session):
        yield f"Not proved: {shortfall(condition)}."
    for condition in session.contract.in_force():
        if condition.evidence == "attested":
            yield f"Check {condition.id}: no check ran. It is only attested, by citing message {condition.attested}."
    for alert in [a for a in session.alerts if a.kind in ("violation", "scaffold")][-_MOST_ALERTS:]:
        yield f"Review: {alert.message}"


def _list(lines: Iterable[str], otherwise: str) -> str:
    return "\n".join(f"- {_plain(line)}" for line in lines) or otherwise


def _plain(text: str) -> str:
    """On one line, and never a tag, a link or an image."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(mask(text).split()))
