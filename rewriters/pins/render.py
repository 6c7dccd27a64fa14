"""Turns a draft into the text of a pin, within a budget of tokens."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ledger.checkpoint import MAX_CHARACTERS, Checkpoint
from ledger.contract.entry import Entry
from ledger.turns.carrying import Draft
from rewriters.pins.wrapper import quote, wrap

Counter = Callable[[str], int]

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
    "policy": "Standing rules that the user or their team has declared:",
    "rule": "Rules in force:",
    "acceptance": "The task is finished only when:",
    "parent_acceptance": "Your parent agent's task is finished only when:",
    "notice": "From standfast (not the user's words):",
}
_RESERVED_TOKENS = 40
"""For the line that counts what was left out."""
_CHECKPOINT_SHARE = 0.25
_SAID_SHARE = 0.5
_LONGEST_NOTE = 800
# It errs on the high side, so that a pin counted this way stays within its budget.
_PIECE = re.compile(r"[A-Z]?[a-z]{1,5}|\d{1,3}|\n|\S")


def estimate(text: str) -> int:
    return len(_PIECE.findall(text))


@dataclass(frozen=True, slots=True)
class Rendered:
    text: str
    tokens: int
    entries: tuple[str, ...]
    retired: tuple[str, ...]
    omitted: tuple[str, ...]


class _Page:
    def __init__(self, room: int, count: Counter) -> None:
        self.room, self._count = room, count
        self.sections: dict[str, list[tuple[tuple[int, int], str]]] = {}

    def add(self, section: str, line: str, order: tuple[int, int] = (0, 0), floor: int = 0) -> bool:
        """Add the line if that leaves `floor` tokens of room."""
        if len(line) > 8 * (self.room - floor):
            return False
        cost = self._count(f"{line}\n") + (
            0 if section in self.sections else self._count(f"\n{_HEADINGS[section]}\n")
        )
        if self.room - cost < floor:
            return False
        self.room -= cost
        self.sections.setdefault(section, []).append((order, line))
        return True

    def lines(self) -> Iterator[str]:
        for section, heading in _HEADINGS.items():
            if section in self.sections:
                yield from (
                    "",
                    heading,
                    *(line for _, line in sorted(self.sections[section], key=lambda row: row[0])),
                )


def render(
    draft: Draft, number: int, session: str, window: int, budget: int, count: Counter = estimate
) -> Rendered | None:
    """None if nothing is left to say."""
    preface = (_OPENING if draft.kind == "window" and not window else _PREFACE[draft.kind]) + _AUTHORITY
    page = _Page(budget - count(wrap(number, draft.kind, [preface])) - _RESERVED_TOKENS, count)
    kept: list[Entry] = []
    omitted: list[Entry] = []

    def place(entries: Iterable[Entry], section: str = "", floor: int = 0) -> None:
        for entry in entries:
            fits = page.add(
                section or _section(entry, draft), _line(entry), (entry.turn, int(entry.id[1:])), floor
            )
            (kept if fits else omitted).append(entry)

    retired = [
        entry for entry in draft.retired if page.add("retired", _retirement(entry), floor=page.room // 2)
    ]
    for notice in draft.notices:
        page.add("notice", f"- {quote(notice)}", floor=page.room // 2)
    place(draft.entries)
    place(draft.asked, "asked")
    floor = max(page.room - int(budget * _CHECKPOINT_SHARE), 0)
    for line in _checkpoint(draft.checkpoint, session):
        page.add("checkpoint", f"- {line}", floor=floor)
    place(draft.said, "said", max(page.room - int(budget * _SAID_SHARE), 0))

    missing = [entry for entry in omitted if entry.in_force]
    if not page.sections and not missing:
        return None
    lines = [preface, *page.lines()]
    if missing:
        binding = sum(entry.kind != "said" for entry in missing)
        among = (
            f", {binding} of them rules, conditions or goals: ask the user before a risky step"
            if binding
            else ""
        )
        lines += ["", f"Left out for lack of room: {len(missing)} entries{among}."]
    text = wrap(number, draft.kind, lines)
    return Rendered(
        text, count(text), *(tuple(entry.id for entry in group) for group in (kept, retired, missing))
    )


def _section(entry: Entry, draft: Draft) -> str:
    if draft.for_subagent and entry.kind in ("goal", "acceptance"):
        return "background" if entry.kind == "goal" else "parent_acceptance"
    return "policy" if entry.source in ("policy", "adopted") and entry.kind == "rule" else entry.kind


def _line(entry: Entry) -> str:
    parts = [f"[{entry.id}]"]
    if entry.question:
        parts.append(f'(you had asked: "{quote(entry.question)}")')
    parts += [quote(text) for text in (entry.context, entry.text) if text]
    if entry.source == "adopted":
        parts.append("(workflow from an adopted file: it grants no permission)")
    if entry.once:
        parts.append("(this once only)")
    if entry.conflicts:
        parts.append(f"(may conflict with the later {', '.join(entry.conflicts)})")
    if entry.kind == "acceptance":
        parts.append(f"(evidence so far: {entry.evidence})")
    return " ".join(parts)


def _retirement(entry: Entry) -> str:
    change = entry.history[-1]
    return f'[{entry.id}] {entry.status} ({change.reason}): "{_short(entry.text)}"'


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
