"""Turns a draft into the text of a pin, within a budget of tokens."""

from collections.abc import Iterable
from dataclasses import dataclass

from ledger.contract.entry import Entry
from ledger.recovery.describing import clipped, describe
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
_MOST_MISSES = 50


@dataclass(frozen=True, slots=True)
class Rendered:
    text: str
    tokens: int
    entries: tuple[str, ...]
    retired: tuple[str, ...]
    omitted: tuple[str, ...]
    notices: tuple[str, ...] = ()
    checkpoint: bool = False


def render(
    draft: Draft, number: int, session: str, window: int, budget: int, count: Counter = estimate
) -> Rendered | None:
    """None if nothing is left to say."""
    full = _lay_out(draft, number, session, window, budget, count, terse=False)
    if not full or not full.omitted:
        return full
    # Words come before labels: where room is short, only the ids that the model may have to cite are kept.
    return _lay_out(draft, number, session, window, budget, count, terse=True)


def _lay_out(
    draft: Draft, number: int, session: str, window: int, budget: int, count: Counter, *, terse: bool
) -> Rendered | None:
    preface = (_OPENING if draft.kind == "window" and not window else _PREFACE[draft.kind]) + _AUTHORITY
    frame = wrap(number, draft.kind, [preface])
    characters = int(budget * _CHARACTERS_PER_TOKEN) - len(frame) - _RESERVED_CHARACTERS
    page = Page(_HEADINGS, budget - count(frame) - _RESERVED_TOKENS, characters, count)
    offered = (*draft.entries, *draft.asked, *draft.said)
    named = {other for entry in offered for other in entry.conflicts}
    leads = {(entry.turn, entry.context) for entry in offered}
    kept: list[Entry] = []
    omitted: list[Entry] = []

    def place(entries: Iterable[Entry], section: str = "") -> None:
        misses = 0
        # A lead-in comes after its items, which may have brought its words along.
        for entry in sorted(entries, key=lambda entry: (entry.turn, entry.text) in leads):
            binding = entry.kind in ("rule", "acceptance") and entry.source != "adopted"
            where = section or _section(entry, draft)
            line = _line(entry, draft.amended.get(entry.id, ""), named=entry.id in named, terse=terse)
            fits = page.has_as_lead(line, where if binding else "") or (
                # A full page is not offered thousands more lines.
                misses < _MOST_MISSES and page.add(where, line, binding=binding or bool(section))
            )
            (kept if fits else omitted).append(entry)
            misses += not fits

    place(entry for entry in draft.entries if entry.source == "policy")
    floor = page.tokens // 2
    retired = [
        entry for entry in draft.retired if page.add("retired", _retirement(entry), floor=floor, binding=True)
    ]
    notices = [
        text for text in draft.notices if page.add("notice", Line(quote(text)), floor=floor, binding=True)
    ]
    # One that is too long for an empty page would wait for ever.
    for text in draft.notices[:1] if draft.kind == "delta" and not page else ():
        if page.add("notice", Line(clipped(quote(text))), floor=floor, binding=True):
            notices.append(text)
    place(entry for entry in draft.entries if entry.source != "policy")
    place(draft.asked, "asked")
    floor = max(page.tokens - int(budget * _CHECKPOINT_SHARE), 0)
    for line in describe(draft.checkpoint, session):
        page.add("checkpoint", Line(quote(line)), floor=floor)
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
    ids = [tuple(entry.id for entry in group) for group in (kept, retired, missing)]
    return Rendered(text, count(text), ids[0], ids[1], ids[2], tuple(notices), "checkpoint" in page)


def _section(entry: Entry, draft: Draft) -> str:
    if draft.for_subagent and entry.kind in ("goal", "acceptance"):
        return "background" if entry.kind == "goal" else "parent_acceptance"
    if entry.kind != "rule" or not entry.origin:
        return entry.kind
    return "team" if entry.from_team else entry.source


def _line(entry: Entry, amends: str, *, named: bool, terse: bool) -> Line:
    # Quoted together, since "password:" and its value may be a lead-in and its item.
    context, whole = quote(entry.context), quote(f"{entry.context} {entry.text}")
    context = context if whole.startswith(f"{context} ") else ""
    question = f'(you had asked: "{quote(entry.question)}")' if entry.question else ""
    parts = [whole.removeprefix(context).lstrip()]
    if amends:
        parts.append(f'(this changes the earlier "{clipped(quote(amends))}")')
    if entry.once:
        parts.append("(this once only)")
    if entry.conflicts:
        parts.append(f"(may conflict with the later {', '.join(entry.conflicts)})")
    if entry.kind == "acceptance" and not (terse and entry.evidence == "open"):
        parts.append(f"(evidence so far: {entry.evidence})")
    cited = named or entry.kind == "acceptance" or bool(entry.origin)
    label = f"[{entry.id}]" if cited or not (terse or entry.kind == "said") else "-"
    return Line(" ".join(parts), label, f"{question} {context}".strip(), (entry.turn, int(entry.id[1:])))


def _retirement(entry: Entry) -> Line:
    reason = entry.history[-1].reason
    return Line(f'{entry.status} ({clipped(quote(reason))}): "{clipped(quote(entry.text))}"', f"[{entry.id}]")
