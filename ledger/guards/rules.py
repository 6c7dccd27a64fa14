"""Reads what a rule forbids, or wants asked first.

A ban has three parts: one of the `frames`, a phrase of `wording` inside it, and nothing around them that narrows it.
Other words are passed over. A false stop costs more than a miss, so a word that may narrow the ban is taken to.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice, pairwise, takewhile

from msgspec.structs import replace

from ledger.caching import memoised
from ledger.guards import frames, targets
from ledger.guards.actions import ACTIONS
from ledger.guards.clauses import clauses, items, sentences, tidied, unquoted
from ledger.guards.frames import Frame
from ledger.guards.guard import Ban, Guard
from ledger.guards.patterns import table
from ledger.guards.phrases import Word, action_of, actions_of, words_in
from ledger.guards.wording import MANAGERS, RIVALS

_PATH = re.compile(r"[\w.-]*/[\w./-]*", re.ASCII)
_MOST_CLAUSES = 3
_MOST_TRAILS = 3
_SHORT_CLAUSE = 3


def may_forbid(text: str) -> bool:
    """False only for a text that can make no guard."""
    return table(frames.CUES).search(text.replace("’", "'")) is not None


def guard_for(rule: str, *, guessed: bool = False) -> Guard | None:
    """`guessed`: only the built-in reader says that the words are a rule, so a ban that seldom lasts is left out."""
    return Guard.of(ban for ban in _bans(rule) if not guessed or _lasts(ban, rule))


def hold_for(statement: str) -> Guard | None:
    """The guard of words that are no rule, such as "don't commit yet", for the turn that says them."""
    # A plan that the user approves may end "don't change anything yet" within the turn.
    bans = (ban for ban in _read(statement) if ban.action != "write" or ban.targets or ban.but)
    return Guard.of(replace(ban, hold=True) for ban in bans)


def is_lasting_ban(statement: str) -> bool:
    """Whether the words alone show a rule. "Add the field without touching tests/" is a request."""
    return bool(guard_for(statement, guessed=True)) and not _framed(frames.WITHOUT, tidied(statement))


def points_back(before: str, statement: str) -> bool:
    """Whether it needs the sentence before it to say what it forbids, as "never run it" does."""
    if not (may_forbid(statement) and table(frames.PRONOUN).search(statement)):
        return False
    whole = f"{before} {statement}"
    return is_lasting_ban(whole) and not set(_bans(whole)) <= {*_bans(before), *_bans(statement)}


def without_bans(parts: list[str]) -> list[str]:
    """The clauses that forbid nothing. "Commit only when I ask" opens like a request, and is none."""
    taken = {at for at, part in enumerate(parts) if _of_clause(part)}
    for at, pair in enumerate(pairwise(parts)):
        taken.update((at, at + 1) if _of_frame(frames.ASKING, ", ".join(pair)) else ())
    return [part for at, part in enumerate(parts) if at not in taken]


def is_a_hold(before: str, ban: str) -> bool:
    """True for "For now, fix it and don't commit", and false for "It is broken right now, so don't commit"."""
    opens = any(
        table(frames.HOLDS, before=frames.OPENING).match(clause) for clause in clauses(tidied(before))
    )
    # A longer clause after it is the reason: "don't commit, I have not read it yet".
    own, *later = clauses(tidied(ban)) or [""]
    near = (own, *(clause for clause in later if len(clause.split()) <= _SHORT_CLAUSE))
    return opens or any(table(frames.HOLDS).search(unquoted(clause)) for clause in near)


def _bans(statement: str) -> list[Ban]:
    return [ban for ban in _read(statement) if not ban.hold]


@memoised(1 << 18, weight=10)
def _read(statement: str) -> tuple[Ban, ...]:
    text = tidied(statement)
    prose = _PATH.sub("_", unquoted(text))
    if not may_forbid(text) or table(frames.UNMAKES).search(prose):
        return ()
    bans = [ban for reading in dict.fromkeys((text, _with_item_in_place(text))) for ban in _of_text(reading)]
    if table(frames.ADDS_NEW).search(prose):
        # "Don't edit migrations/; add a new one."
        bans = [replace(ban, action="edit") if _spares_new_files(ban, prose) else ban for ban in bans]
    if table(frames.KEEPS_OUT).search(prose):
        secrets = (glob for ban in bans for glob in ban.targets if table(frames.SECRET).search(glob))
        bans += [replace(bans[0], action="read", targets=(glob,)) for glob in secrets]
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
    return table(frames.THESE).sub(" ", text, count=1) if may_forbid(lead) else text


def _of_text(text: str) -> list[Ban]:
    bans: list[Ban] = []
    for before, sentence in pairwise(["", *sentences(text)]):
        if table(frames.QUESTION).search(unquoted(sentence)):
            continue
        found = _framed(frames.EXCEPT, sentence, search=True)
        if found and (spared := _paths(found[1])) and (wide := _of_sentence(before, sentence[: found[0]])):
            bans += [replace(ban, but=spared) for ban in wide if ACTIONS[ban.action].target == "path"]
        else:
            bans += _of_sentence(before, sentence)
    return bans


def _of_sentence(before: str, text: str) -> list[Ban]:
    bans: list[Ban] = []
    parts, at = clauses(text), 0
    while at < len(parts):
        # "Before you push, ask me" and "use uv, not pip" are one frame across two clauses.
        paired = _of_pair(", ".join(parts[at : at + 2])) if at + 1 < len(parts) else []
        found = paired or _of_clause(parts[at], [*clauses(before), *parts[:at]][-_MOST_CLAUSES:])
        if found and _is_hedged(text, parts[at]):
            return []
        if found and is_a_hold("; ".join(parts[:at]), "; ".join(parts[at:])):
            found = [replace(ban, hold=True) for ban in found]
        if not found and table(frames.AFTERTHOUGHT if bans else frames.CONDITION).match(_bare(parts[at])):
            return []
        bans, at = bans + found, at + (2 if paired else 1)
    return bans


def _is_hedged(text: str, clause: str) -> bool:
    # Clauses have lost the spaces beside Chinese.
    start = re.search(" ?".join(map(re.escape, clause[:12])), text)
    return table(frames.HEDGES).search(unquoted(text), 0, start.start() if start else len(text)) is not None


def _of_pair(pair: str) -> list[Ban]:
    framed = (_of_frame(frame, pair) for frame in (frames.ASKING, frames.LEAVING, frames.ONLY))
    return next(filter(None, framed), []) or _of_choice(pair)


def _of_clause(clause: str, earlier: Sequence[str] = ()) -> list[Ban]:
    if not may_forbid(clause):
        return []
    if table(frames.THE_SAME).fullmatch(clause):
        return next(filter(None, map(_spoken_of, reversed(earlier))), [])
    if bans := _of_whole(clause, earlier):
        return bans
    # People run an order on from whatever they were saying.
    order = table(frames.ORDERS).search(unquoted(clause), 1)
    before = clause[: order.start()] if order else ""
    if not order or table(frames.BINDS).search(before) or table(frames.HEDGES).search(before):
        return []
    if order[0].isascii() or table(frames.ENDS_A_REMARK_ZH).search(before):
        return _of_whole(clause[order.start() :], [*earlier, before])
    # In Chinese, what comes first may be the object of a verb that has none.
    return [ban for ban in _of_whole(clause[order.start() :], ()) if ban.targets]


def _spoken_of(clause: str) -> list[Ban]:
    words = dropwhile(lambda word: not (word.is_verb or word.means("command")), words_in(clause))
    return [ban for ban in action_of(list(takewhile(lambda word: word.senses, words))) if _lasts(ban, "")]


def _nouns(earlier: Sequence[str]) -> list[Word]:
    """What a pronoun may point to: the nearest clause first, and in each its subject."""
    return [
        noun for clause in reversed(earlier) for word in words_in(clause) if (noun := _as_noun(word, clause))
    ]


def _as_noun(word: Word, clause: str) -> Word | None:
    if word.means("it anything new existing light idle") or (
        word.is_verb and not word.means("command tags mail")
    ):
        return None
    if table(frames.LOCATES).search(clause, 0, word.start) or table(frames.HOLDS_ANOTHER).match(
        clause, word.start
    ):
        return None
    # After "the backend returns JSON", "it" is not the folder.
    is_place = table(frames.IS_A_PLACE).search(
        clause[word.start : word.start + len(word.text) + len(" are ")]
    )
    senses = {sense: globs for sense, globs in word.senses.items() if sense != "path" or is_place}
    return word._replace(senses=senses) if senses else None


def _of_whole(clause: str, earlier: Sequence[str]) -> list[Ban]:
    for words, action in frames.IDIOMS.items():
        if table(words, before=frames.OPENING).fullmatch(_bare(clause)):
            return [Ban(action)]
    clause = table(frames.NOTHING, it=".*?").sub(_with_anything, clause, count=1)
    clause = table(frames.LACKS_ITS_OBJECT).sub(" it", clause)
    for frame in frames.FRAMES:
        if bans := _of_frame(frame, clause, earlier):
            return bans
    if (without := _framed(frames.WITHOUT, clause)) and without[1].split()[0].lower().endswith("ing"):
        return actions_of(without[1])
    return _of_choice(clause)


def _with_anything(found: re.Match[str]) -> str:
    return f"never {found[2]} anything" if found[2] else f"anything{found[1]} must not be "


def _framed(forms: str, clause: str, *, search: bool = False) -> tuple[int, str] | None:
    """Where the form starts, and its `{it}`."""
    pattern = table(forms, it=".+?") if search else table(forms, before=frames.OPENING, it=".+?")
    found = pattern.search(clause) if search else pattern.fullmatch(clause)
    return (found.start(), " ".join(filter(None, reversed(found.groups())))) if found else None


def _of_frame(frame: Frame, clause: str, earlier: Sequence[str] = ()) -> list[Ban]:
    ask = frame.ask or table(frames.UNBIDDEN).search(clause) is not None
    for words in _without_trails(clause):
        if not (found := _framed(frame.forms, words)):
            continue
        if frame.only and (allowed := _paths(found[1])):
            return [Ban("write", but=allowed)]
        nouns = _nouns(earlier)
        for phrase in () if frame.only else _without_trails(found[1]):
            if bans := actions_of(phrase, frame.verbs, nouns) or _of_unknown_command(phrase):
                return [replace(ban, ask=ask) for ban in bans]
    return []


def _of_unknown_command(phrase: str) -> list[Ban]:
    found = table("(run|execute|running) {it}|(运行|执行){it}", it=".+").fullmatch(phrase)
    named = targets.commands(found[found.lastindex or 0], is_run=True) if found else ()
    return [Ban("run", named)] if named else []


def _without_trails(text: str) -> Iterator[str]:
    """The words, and then ever fewer of them, as long as what is left off does not narrow them."""
    yield from dict.fromkeys((text, text := _bare(text)))
    for trail in reversed(list(islice(table(frames.TRAILS).finditer(unquoted(text)), _MOST_TRAILS))):
        if not table(frames.NARROWS).search(text, trail.start()):
            yield text[: trail.start()].rstrip(",")


def _paths(text: str) -> tuple[str, ...]:
    """All else is forbidden, so each must surely be a path."""
    named = [
        targets.paths(item, sure=True)
        for item in items(table("^(in|under|inside|within) ").sub("", _bare(text)))
    ]
    return tuple(glob for globs in named for glob in globs) if all(named) else ()


def _bare(phrase: str) -> str:
    while (shorter := table(frames.FILLERS).sub("", phrase)) != phrase:
        phrase = shorter
    return phrase


def _of_choice(clause: str) -> list[Ban]:
    slots = {"rival": frames.ANY_RIVAL, "it": ".+?"}
    if found := table(frames.CHOICE, before=frames.OPENING, **slots).fullmatch(_bare(clause)):
        chosen, named = found[1].lower(), [*_without_trails(found[2])][-1]
        others = [item.strip("`").lower().removesuffix("3") for item in items(named.replace("/", ", "))]
    elif found := table(frames.HABIT, before=frames.OPENING, **slots).fullmatch(clause):
        chosen = (found[1] or found[2]).lower()
        # A project that uses pip or conda often uses the other too.
        others = [name for name in MANAGERS if name != "conda"] if chosen not in ("pip", "conda") else []
    else:
        return []
    rivals = next(rivals for rivals in RIVALS if chosen in rivals)
    banned = tuple(name for name in others if name in rivals and name != chosen)
    return [Ban("manage-packages" if chosen in MANAGERS else "run", banned)] if banned else []
