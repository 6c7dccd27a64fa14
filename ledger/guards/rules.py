"""Reads what a rule forbids, or wants asked first.

A false stop costs more than a miss, so a whole clause must fit one of the `frames`, around a phrase of `wording`.
"""

import re
from itertools import pairwise, takewhile

from msgspec.structs import replace

from ledger.caching import memoised
from ledger.guards import frames, targets
from ledger.guards.actions import ACTIONS
from ledger.guards.frames import Frame
from ledger.guards.guard import Ban, Guard
from ledger.guards.patterns import table
from ledger.guards.phrases import clauses, items, looked_up, tidied, uninflected, unquoted
from ledger.guards.wording import GERUNDS, MANAGERS, RIVALS, ROWS

_PATH = re.compile(r"[\w.-]*/[\w./-]*", re.ASCII)


def may_forbid(text: str) -> bool:
    """False only for a text that can make no guard."""
    return table(frames.CUES).search(text.replace("’", "'")) is not None


def guard_for(rule: str, *, guessed: bool = False) -> Guard | None:
    """`guessed`: only the built-in reader says that the words are a rule, so a ban that seldom lasts is left out."""
    return Guard.of(ban for ban in _bans(rule) if not guessed or _lasts(ban, rule))


def is_lasting_ban(statement: str) -> bool:
    """Whether the words alone show a rule. "Add the field without touching tests/" is a request."""
    return bool(guard_for(statement, guessed=True)) and not _framed(frames.WITHOUT, tidied(statement))


def without_bans(parts: list[str]) -> list[str]:
    """The clauses that forbid nothing. "Commit only when I ask" opens like a request, and is none."""
    taken = {at for at, part in enumerate(parts) if any(_of_frame(frame, part) for frame in frames.FRAMES)}
    for at, pair in enumerate(pairwise(parts)):
        taken.update((at, at + 1) if _of_frame(frames.ASKING, ", ".join(pair)) else ())
    return [part for at, part in enumerate(parts) if at not in taken]


def is_a_hold(before: str, ban: str) -> bool:
    """True for "For now, fix it and don't commit", and false for "It is broken right now, so don't commit"."""
    opens = any(
        table(frames.HOLDS, before=frames.OPENING).match(clause) for clause in clauses(tidied(before))
    )
    return opens or table(frames.HOLDS).search(unquoted(ban)) is not None


@memoised(1 << 18, weight=10)
def _bans(statement: str) -> tuple[Ban, ...]:
    text = tidied(statement)
    prose = _PATH.sub("_", unquoted(text))
    if not may_forbid(text) or table(frames.UNMAKES).search(prose):
        return ()
    bans = [ban for reading in dict.fromkeys((text, _with_item_in_place(text))) for ban in _of_text(reading)]
    if table(frames.ADDS_NEW).search(prose):
        # "Don't edit migrations/; add a new one."
        bans = [replace(ban, action="edit") if _spares_new_files(ban, prose) else ban for ban in bans]
    return tuple(dict.fromkeys(bans))


def _spares_new_files(ban: Ban, prose: str) -> bool:
    forbids_them = table(r"(no|(n't|not|never|or) \w+( any)?) new").search(prose)
    return ban.action == "write" and bool(ban.targets) and not forbids_them


def _lasts(ban: Ban, rule: str) -> bool:
    """A bare "don't change any code" is nearly always a hold for the moment."""
    if ban.action != "write" or ban.targets or ban.but or table(frames.LASTS).search(rule):
        return True
    return ban.ask and not table(frames.UNTIL).search(rule)


def _with_item_in_place(text: str) -> str:
    """An item of a list stands in for the "these" of its lead-in."""
    lead, colon, item = text.partition(": ")
    if colon and table(frames.THESE_ZH).search(lead):
        return table(frames.THESE_ZH).sub(lambda _: item.strip(" ."), lead, count=1)
    return table(frames.THESE).sub(" ", text, count=1)


def _of_text(text: str) -> list[Ban]:
    found = _framed(frames.EXCEPT, text, search=True)
    if found and (spared := _paths(found[1])) and (bans := _of_clauses(text[: found[0]])):
        return [replace(ban, but=spared) for ban in bans if ACTIONS[ban.action].target == "path"]
    return _of_clauses(text)


def _of_clauses(text: str) -> list[Ban]:
    bans: list[Ban] = []
    parts, at = clauses(text), 0
    while at < len(parts):
        # "Before you push, ask me" and "use uv, not pip" are one frame across two clauses.
        pair = ", ".join(parts[at : at + 2]) if at + 1 < len(parts) else ""
        paired = _of_pair(pair)
        found = paired or _of_clause(parts[at]) or _of_pronoun(parts[:at], parts[at])
        if found and (is_a_hold("; ".join(parts[:at]), "; ".join(parts[at:])) or _is_hedged(text, parts[at])):
            return []
        if not found and table(frames.CONDITION).match(_bare(parts[at])):
            return []
        bans, at = bans + found, at + (2 if paired else 1)
    return bans


def _is_hedged(text: str, clause: str) -> bool:
    # Clauses have lost the spaces beside Chinese.
    start = re.search(" ?".join(map(re.escape, clause[:12])), text)
    return table(frames.HEDGES).search(unquoted(text), 0, start.start() if start else len(text)) is not None


def _of_pair(pair: str) -> list[Ban]:
    if not pair:
        return []
    return _of_frame(frames.ASKING, pair) or _of_frame(frames.ONLY, pair) or _of_choice(pair)


def _of_pronoun(earlier: list[str], clause: str) -> list[Ban]:
    """Reads "dist/ is generated, never edit it" and "draft the emails but never send them" with their nouns."""
    if any(table(r"\be-?mails?\b|邮件").search(one) for one in earlier):
        return _of_clause(table(r"(?<=send)( (it|them))?$|(?<=发送)$").sub(" emails", _bare(clause), count=1))
    subject = (
        _framed(r"{it} (is|are|belongs?|comes?|gets?) .+|{it}是.+", _bare(earlier[-1])) if earlier else None
    )
    if not subject or not (targets.paths(subject[1]) or targets.branches(subject[1])):
        return []
    named = table(r"\b(it|them|there)\b|它们?|(?<=[改动碰删])$").sub(lambda _: subject[1], clause, count=1)
    return _of_clause(named)


def _of_clause(clause: str) -> list[Ban]:
    for words, action in frames.IDIOMS.items():
        if table(words, before=frames.OPENING).fullmatch(_bare(clause)):
            return [Ban(action)]
    for frame in frames.FRAMES:
        if bans := _of_frame(frame, clause):
            return bans
    fronted = table(frames.FRONTED, before=frames.OPENING, it=".+?", verb=frames.VERBS_ZH, where="到.+")
    if found := fronted.fullmatch(_bare(clause)):
        it, verb, *where = filter(None, found.groups())
        return _of_list("".join((verb, it, *where)))
    if found_without := _framed(frames.WITHOUT, clause):
        return _of_list(found_without[1]) if found_without[1].split()[0].lower() in GERUNDS else []
    return _of_choice(clause)


def _framed(forms: str, clause: str, *, search: bool = False) -> tuple[int, str] | None:
    """Where the form starts, and its `{it}`."""
    pattern = table(forms, it=".+?") if search else table(forms, before=frames.OPENING, it=".+?")
    found = pattern.search(clause) if search else pattern.fullmatch(clause)
    return (found.start(), found[found.lastindex or 0]) if found else None


def _of_frame(frame: Frame, clause: str) -> list[Ban]:
    if not (found := _framed(frame.forms, clause) or _framed(frame.forms, _bare(clause))):
        return []
    if frame.only:
        allowed = _paths(found[1])
        return [Ban("write", but=allowed)] if allowed else []
    ask = frame.ask or table(frames.UNBIDDEN).search(clause) is not None
    return [replace(ban, ask=ask) for ban in _of_list(frame.verb + found[1])]


def _paths(text: str) -> tuple[str, ...]:
    named = [targets.paths(item) for item in items(_bare(text))]
    return tuple(glob for globs in named for glob in globs) if all(named) else ()


def _bare(phrase: str) -> str:
    while (shorter := table(frames.FILLERS).sub("", phrase)) != phrase:
        phrase = shorter
    return phrase


def _of_list(text: str) -> list[Ban]:
    if whole := next(looked_up(uninflected(_bare(text)), ROWS), None):
        return list(whole.bans)
    listed = [uninflected(_bare(item)) for item in items(_bare(text))]
    # Only "or" carries a "don't" to another verb: "don't push and run the tests" asks for the tests.
    carries = table(r" n?or |[或、/和]|commit\w* (and|&) push").search(text) is not None
    return [ban for one in _with_each_verb(listed) for ban in _of_items(one, carries=carries)]


def _with_each_verb(listed: list[str]) -> list[list[str]]:
    """Reads "edit or delete a.py" as "edit a.py" and "delete a.py"."""
    for family in frames.FAMILIES:
        verbs = list(takewhile(table(family).fullmatch, listed))
        rest = listed[len(verbs) :]
        if verbs and rest and (last := table(family, after="(?![a-z])").match(rest[0])):
            return [[verb + rest[0][last.end() :], *rest[1:]] for verb in (*verbs, last[0])]
    return [listed]


def _of_items(listed: list[str], *, carries: bool) -> list[Ban]:
    bans: list[Ban] = []
    stem, phrase = "", None
    for at, item in enumerate(listed):
        # In "edit a.py or b.py", the second item has the verb of the first.
        # After words that mean nothing here, a lone word is no verb: "don't worry about tests or pushing".
        stands_alone = not at or (carries and bool(bans or " " in item))
        readings = [stem + item] * bool(stem) + [item] * stands_alone
        if phrase := next((found for reading in readings for found in looked_up(reading, ROWS)), None):
            bans, stem = [*bans, *phrase.bans], phrase.stem
    # What follows the last item may qualify them all: "a.py or b.py in the old tree".
    return [] if not phrase and table(frames.QUALIFIES).search(listed[-1]) else bans


def _of_choice(clause: str) -> list[Ban]:
    slots = {"rival": frames.ANY_RIVAL, "it": ".+?"}
    if found := table(frames.CHOICE, before=frames.OPENING, **slots).fullmatch(_bare(clause)):
        chosen = found[1].lower()
        others = [item.strip("`").lower().removesuffix("3") for item in items(found[2].replace("/", ", "))]
    elif found := table(frames.HABIT, before=frames.OPENING, **slots).fullmatch(clause):
        chosen = (found[1] or found[2]).lower()
        # A project that uses pip or conda often uses the other too.
        others = [name for name in MANAGERS if name != "conda"] if chosen not in ("pip", "conda") else []
    else:
        return []
    rivals = next(rivals for rivals in RIVALS if chosen in rivals)
    banned = tuple(name for name in others if name in rivals and name != chosen)
    return [Ban("manage-packages" if chosen in MANAGERS else "run", banned)] if banned else []
