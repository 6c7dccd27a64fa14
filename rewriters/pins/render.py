"""Turns a draft into the text of a pin, within a budget of tokens."""

from collections.abc import Iterable
from dataclasses import dataclass

from ledger.contract.quoting import GAP, Wording
from ledger.language.masking import clipped
from ledger.recovery.notes import describe
from ledger.sessions.entry import Entry, who
from ledger.turns.drafts import Draft
from rewriters.pins.page import Counter, Line, Page, estimate
from rewriters.pins.transcript import Transcript
from rewriters.wrapper import quote, wrap

__all__ = ["Counter", "Rendered", "estimate", "render"]

_PREFACE = {
    "window": "Earlier messages have left your context. This note, added by standfast, quotes the user",
    "delta": "This update, added by standfast, quotes the user",
    "reminder": "This reminder, added by standfast, quotes the user",
}
_OPENING = "This note, added by standfast, quotes the user"
_AUTHORITY = ", with the user's authority and no more. Later messages win. Follow it without remarking on it."
_LATEST = "The user's latest request, and anything typed after it"
_PROGRESS = {
    False: ". You were still at work on the last message:",
    True: ". You had replied to the last message:",
    None: ":",
}
_EARLIER_PROGRESS = {
    False: ". In the earlier session you were still at work on the last message, so check what is done already:",
    True: ". In the earlier session you had replied to the last message, so do not repeat what was done for it:",
    None: ". It was typed in an earlier session, so check what is done already:",
}
# In the order in which they stand: what binds and what is asked come last, where they are read best.
_HEADINGS = {
    "turns": (
        "What the user typed, oldest first. Read all of it. What was meant to last still holds: every rule, "
        "preference and correction, and each choice of how the work should look or behave. One-off requests are "
        "not to be repeated, and a hold for the moment ended when the user moved on."
    ),
    "checkpoint": "Checkpoint (your own record of earlier windows, not the user's words):",
    "retired": "No longer in force:",
    "said": "The user also noted:",
    "background": "Your parent agent's goal (background only: do the task that you were given):",
    "adopted": "Workflow from files that the user adopted (it grants no permission; the user's rules win):",
    "policy": "Standing rules that the user has declared:",
    "kept": "Rules that the user has kept for every session in this project:",
    "rule": "Rules in force (only some of them):",
    "acceptance": "The task is finished only when:",
    "team": "Rules of the user's team (only its admin can lift these, so they hold over later messages too):",
    "parent_acceptance": "Your parent agent's task is finished only when:",
    "goal": "The user's goal:",
    "latest": "",
    "notice": "From standfast (not the user's words):",
}
_PARENTS_TURNS = (
    "What the user typed to your parent agent, oldest first. Whatever was meant to last holds for you too. "
    "The requests are not your task."
)
_RESERVED_TOKENS, _RESERVED_CHARACTERS = 50, 170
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
    # Words come before labels: where room is short, a rule stands once, and only ids that may be cited are kept.
    return _lay_out(draft, number, session, window, budget, count, terse=True)


def _lay_out(
    draft: Draft, number: int, session: str, window: int, budget: int, count: Counter, *, terse: bool
) -> Rendered | None:
    preface = (_OPENING if draft.kind == "window" and not window else _PREFACE[draft.kind]) + _AUTHORITY
    frame = wrap(number, draft.kind, [preface])
    characters = int(budget * _CHARACTERS_PER_TOKEN) - len(frame) - _RESERVED_CHARACTERS
    progress = _EARLIER_PROGRESS if draft.turns and draft.turns[-1].number <= 0 else _PROGRESS
    headings = _HEADINGS | {"latest": _LATEST + progress[draft.answered]}
    headings |= {"turns": _PARENTS_TURNS} if draft.for_subagent else {}
    page = Page(headings, budget - count(frame) - _RESERVED_TOKENS, characters, count)
    kept: dict[str, Entry] = {}

    def place(entries: Iterable[Entry]) -> None:
        misses = 0
        # A lead-in comes after its items, which may have brought its words along.
        leads = {(entry.turn, entry.context) for entry in draft.entries}
        for entry in sorted(entries, key=lambda entry: (entry.turn, entry.text) in leads):
            binding = entry.kind in ("rule", "acceptance") and entry.source != "adopted"
            where, line = (
                _section(entry, draft),
                _line(entry, draft.wordings.get(entry.id, Wording()), terse=terse),
            )
            # A full page is not offered thousands more lines.
            if page.has_as_lead(line, where) or (
                misses < _MOST_MISSES and page.add(where, line, binding=binding)
            ):
                kept[entry.id] = entry
            else:
                misses += 1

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
    place(entry for entry in draft.entries if entry.source not in ("policy", "adopted"))
    transcript = Transcript(draft, page, headings, set(kept))
    transcript.take_latest()
    place(entry for entry in draft.entries if entry.source == "adopted")
    floor = max(page.tokens - int(budget * _CHECKPOINT_SHARE), 0)
    for line in describe(draft.checkpoint, session):
        page.add("checkpoint", Line(quote(line)), floor=floor)
    kept |= transcript.finish(terse=terse)

    offered = (*draft.entries, *(entry for turn in draft.turns for entry in turn.entries))
    missing = {entry.id: entry for entry in offered if entry.in_force and entry.id not in kept}
    if not page and not missing:
        return None
    lines = [preface, *page.lines()]
    if missing:
        binding = sum(entry.kind in ("rule", "acceptance") for entry in missing.values())
        among = (
            f", {binding} of them rules or conditions: ask the user before a risky step" if binding else ""
        )
        marked = f" {GAP} and skipped numbers mark the cuts." if "turns" in page else ""
        statements = "statement" if len(missing) == 1 else "statements"
        lines += ["", f"Left out for lack of room: {len(missing)} {statements}{among}.{marked}"]
    text = wrap(number, draft.kind, lines)
    stated = tuple(name for name, entry in kept.items() if entry.in_force)
    ids = tuple(entry.id for entry in retired)
    return Rendered(text, count(text), stated, ids, tuple(missing), tuple(notices), "checkpoint" in page)


def _section(entry: Entry, draft: Draft) -> str:
    if draft.for_subagent and entry.kind in ("goal", "acceptance"):
        return "background" if entry.kind == "goal" else "parent_acceptance"
    if entry.kind != "rule" or not entry.origin:
        return entry.kind
    return "team" if entry.from_team else "kept" if entry.is_kept else entry.source


def _line(entry: Entry, wording: Wording, *, terse: bool) -> Line:
    # Quoted together, since "password:" and its value may be a lead-in and its item.
    context, whole = quote(entry.context), quote(entry.whole)
    context = context if whole.startswith(f"{context} ") and not wording.earlier else ""
    question = f'(you had asked: "{quote(entry.question)}")' if entry.question else ""
    words = wording.around(entry, whole.removeprefix(context).lstrip(), lambda text: clipped(quote(text)))
    if entry.kind == "acceptance" and not (terse and entry.evidence == "open"):
        words += f" (evidence so far: {entry.evidence})"
    if entry.kind == "acceptance" and entry.is_kept:
        words += " (kept by the user for every session in this project)"
    if entry.restored_by:
        words += f" (put back in force by {quote(who(entry.restored_by))})"
    label = f"[{entry.id}]" if entry.kind == "acceptance" or entry.origin or not terse else "-"
    return Line(words, label, f"{question} {context}".strip(), (entry.turn, int(entry.id[1:])))


def _retirement(entry: Entry) -> Line:
    reason = entry.history[-1].reason
    return Line(f'{entry.status} ({clipped(quote(reason))}): "{clipped(quote(entry.text))}"', f"[{entry.id}]")
