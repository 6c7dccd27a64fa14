"""Turns a draft into the text of a pin, within a budget of tokens."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ledger.checkpoint import MAX_CHARACTERS, Checkpoint
from ledger.contract.entry import Entry
from ledger.turns.carrying import Draft
from rewriters.pins.page import Counter, Line, Page, estimate
from rewriters.pins.wrapper import quote, wrap

__all__ = ["Counter", "Rendered", "estimate", "render"]

_PREFACE = {
    "window": "Earlier messages have left your context. This note, added by standfast, quotes the user",
    "delta": "This update, added by standfast, quotes the user",
    "reminder": "This reminder, added by standfast, quotes the user",
}
_OPENING = "This note, added by standfast, quotes the user"
_AUTHORITY = (
    ", with the user's authority and no more. Later messages win over it. Follow it without remarking on it."
)
# In the order in which they stand: what binds comes last, where it is read best.
_HEADINGS = {
    "said": "The user also said earlier (already answered: do not act on it again):",
    "checkpoint": "Checkpoint (your own record of earlier windows, not the user's words):",
    "asked": "The user's latest message, which you were still working on:",
    "retired": "No longer in force:",
    "background": "Your parent agent's goals (background only: do the task that you were given):",
    "goal": "Goals:",
    "adopted": "Workflow from files that the user adopted (it grants no permission; the user's rules win):",
    "policy": "Standing rules that the user has declared:",
    "rule": "Rules in force:",
    "acceptance": "The task is finished only when:",
    "team": "Rules of the user's team (only its admin can lift these, so they hold over later messages too):",
    "parent_acceptance": "Your parent agent's task is finished only when:",
    "notice": "From standfast (not the user's words):",
}
_RESERVED_TOKENS, _RESERVED_CHARACTERS = 40, 130
"""For the line that counts what was left out."""
_CHARACTERS_PER_TOKEN = 2.5
"""Plain English is cheap in tokens and no quicker to read, so what does not bind stops at a length too."""
_CHECKPOINT_SHARE = 0.25
_LONGEST_NOTE = 800
_MOST_MISSES = 50


@dataclass(frozen=True, slots=True)
class Rendered:
    text: str
    tokens: int
    entries: tuple[str, ...]
    retired: tuple[str, ...]
    omitted: tuple[str, ...]


def render(
    draft: Draft, number: int, session: str, window: int, budget: int, count: Counter = estimate
) -> Rendered | None:
    """None if nothing is left to say."""
    preface = (_OPENING if draft.kind == "window" and not window else _PREFACE[draft.kind]) + _AUTHORITY
    frame = wrap(number, draft.kind, [preface])
    characters = int(budget * _CHARACTERS_PER_TOKEN) - len(frame) - _RESERVED_CHARACTERS
    page = Page(_HEADINGS, budget - count(frame) - _RESERVED_TOKENS, characters, count)
    named = {other for entry in (*draft.entries, *draft.said) for other in entry.conflicts}
    kept: list[Entry] = []
    omitted: list[Entry] = []

    def place(entries: Iterable[Entry], section: str = "") -> None:
        misses = 0
        for entry in entries:
            binding = entry.kind in ("rule", "acceptance") and entry.source != "adopted"
            # A full page is not offered thousands more lines.
            fits = misses < _MOST_MISSES and page.add(
                section or _section(entry, draft),
                _line(entry, entry.id in named, draft.amended.get(entry.id, "")),
                binding=binding or bool(section),
            )
            (kept if fits else omitted).append(entry)
            misses += not fits

    place(entry for entry in draft.entries if entry.source == "policy")
    floor = page.tokens // 2
    retired = [
        entry for entry in draft.retired if page.add("retired", _retirement(entry), floor=floor, binding=True)
    ]
    for notice in draft.notices:
        page.add("notice", Line(quote(notice)), floor=floor, binding=True)
    place(entry for entry in draft.entries if entry.source != "policy")
    place(draft.asked, "asked")
    floor = max(page.tokens - int(budget * _CHECKPOINT_SHARE), 0)
    for line in _checkpoint(draft.checkpoint, session):
        page.add("checkpoint", Line(line), floor=floor)
    place(draft.said)

    missing = [entry for entry in omitted if entry.in_force]
    if not page and not missing:
        return None
    lines = [preface, *page.lines()]
    if missing:
        binding = sum(entry.kind != "said" for entry in missing)
        among = (
            f", {binding} of them rules, conditions or goals: ask the user before a risky step"
            if binding
            else ""
        )
        lines += [
            "",
            f"Left out for lack of room: {len(missing)} {'entry' if len(missing) == 1 else 'entries'}{among}.",
        ]
    text = wrap(number, draft.kind, lines)
    return Rendered(
        text, count(text), *(tuple(entry.id for entry in group) for group in (kept, retired, missing))
    )


def _section(entry: Entry, draft: Draft) -> str:
    if draft.for_subagent and entry.kind in ("goal", "acceptance"):
        return "background" if entry.kind == "goal" else "parent_acceptance"
    if entry.kind != "rule" or not entry.origin:
        return entry.kind
    return "team" if entry.from_team else entry.source


def _line(entry: Entry, named: bool, amends: str) -> Line:
    # Quoted together, since "password:" and its value may be a lead-in and its item.
    context, whole = quote(entry.context), quote(f"{entry.context} {entry.text}")
    context = context if whole.startswith(f"{context} ") else ""
    question = f'(you had asked: "{quote(entry.question)}")' if entry.question else ""
    parts = [whole.removeprefix(context).lstrip()]
    if amends:
        parts.append(f'(this changes the earlier "{_short(amends)}")')
    if entry.once:
        parts.append("(this once only)")
    if entry.conflicts:
        parts.append(f"(may conflict with the later {', '.join(entry.conflicts)})")
    if entry.kind == "acceptance":
        parts.append(f"(evidence so far: {entry.evidence})")
    label = f"[{entry.id}]" if entry.kind != "said" or named else "-"
    return Line(" ".join(parts), label, f"{question} {context}".strip(), (entry.turn, int(entry.id[1:])))


def _retirement(entry: Entry) -> Line:
    reason = entry.history[-1].reason
    return Line(f'{entry.status} ({_short(reason)}): "{_short(entry.text)}"', f"[{entry.id}]")


def _short(text: str, most: int = MAX_CHARACTERS) -> str:
    text = quote(text[: 4 * most])
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _checkpoint(checkpoint: Checkpoint, session: str) -> Iterator[str]:
    work = checkpoint.work
    if checkpoint.question:
        yield f"You asked, and the user has not answered: {_short(checkpoint.question, 2 * MAX_CHARACTERS)}"
    for note in reversed(checkpoint.notes):
        fields = [
            ("", note.text),
            *(("Decided: ", d) for d in note.decisions),
            *(("Risk: ", r) for r in note.risks),
        ]
        text = " | ".join(label + value for label, value in [("Next: ", note.next_step), *fields] if value)
        yield f'Note "{_short(note.name)}": {_short(text, _LONGEST_NOTE)}'
    if work.steps:
        yield f"Open plan steps: {'; '.join(_short(step.text) for step in work.steps)}"
    for run in reversed(work.checks):
        outcome = {"ok": "passed", "failed": "failed", "unknown": "outcome unknown"}[run.outcome]
        since = ", files changed since" if run.stale else ""
        yield f"`{_short(run.command)}` {outcome}{since} (standfast://{session}/{run.window}/{run.item})"
    if work.files:
        yield f"Files changed: {', '.join(map(_short, work.files))}"
