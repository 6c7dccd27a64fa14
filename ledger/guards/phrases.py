"""Reads a phrase word by word, and finds the actions that its verbs and objects make."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from ledger.guards import wording
from ledger.guards.actions import ACTIONS
from ledger.guards.guard import Ban
from ledger.guards.spelling import corrected
from ledger.guards.targets import READERS, Globs, commands
from ledger.guards.wording import ROWS, Row

_SLASHED = "(?:commit|push|edit|add|create|delete)"
_UNIT = re.compile(
    rf"`[^`]+`|\"[^\"]+\"|“[^”]+”|「[^」]+」|[^\x00-\x7f]|,|{_SLASHED}(?=/[a-z]+(?: |$))|(?<=[a-z])/"
    r"|[!-+\--~]+?(?='s\b)|[!-+\--~]+"
)
_QUALIFIES = re.compile(
    r"\b(in|on|of|for|to|from|if|when|until|unless|before|after|without|while|that|which)\b|[的里中时前后]"
)
_MOST_UNITS = 40
_LONGEST_WORD = 6
_IRREGULAR = {"send": "sent", "write": "written", "rewrite": "rewritten", "make": "made", "build": "built"}
_VERBS = frozenset({*wording.VERBS, *wording.GIT_VERBS})
# The senses that can give a target of each kind.
_NAMING = {"command": ("command", "script"), "tool": ("tool", "name"), "name": ("task", "record")}


class Word(NamedTuple):
    text: str
    senses: dict[str, Globs]
    """Each with the targets that it names. An unknown word has none."""
    start: int = 0

    def means(self, senses: str) -> bool:
        return not self.senses.keys().isdisjoint(senses.split())

    @property
    def is_verb(self) -> bool:
        return not _VERBS.isdisjoint(self.senses)


def implied(sense: str) -> Word:
    return Word("", {sense: ()})


def _inflected(word: str, *, is_verb: bool) -> Iterator[str]:
    if not word.isascii():
        return
    yield from (f"{word}s", f"{word}es", f"{word[:-1]}ies")
    if is_verb:
        stems = (word.removesuffix("e"), word + word[-1])
        yield from (stem + ending for stem in stems for ending in ("ing", "ed"))
        yield _IRREGULAR.get(word, f"{word[:-1]}ied")


@cache
def _lexicon(*, loosely: bool) -> dict[str, set[str]]:
    git = {
        sense: re.sub(r"[a-z][^,]*", r"\g<0>, git \g<0>", words) for sense, words in wording.GIT_VERBS.items()
    }
    verbs = [*wording.VERBS.items(), *git.items(), ("light", wording.LIGHT)]
    verbs += wording.LOOSELY.items() if loosely else ()
    found = defaultdict(set)
    for is_verb, rows in ((True, verbs), (False, wording.NOUNS.items())):
        for sense, phrases in rows:
            for words in (phrase.split() for phrase in phrases.split(",")):
                found[" ".join(words)].add(sense)
                # A verb bends at its first word, as in "get rid of", or at its last, as in "force push".
                # "The file" is one that was spoken of, and "the files" are any.
                for at in () if words[0] == "the" else {0, len(words) - 1} if is_verb else {len(words) - 1}:
                    for form in _inflected(words[at], is_verb=is_verb):
                        found[" ".join((*words[:at], form, *words[at + 1 :]))].add(sense)
    for sense, phrases in (("idle", wording.IDLE), ("joint", wording.JOINTS)):
        for phrase in phrases.split(","):
            found[phrase.strip()].add(sense)
    return {**found, ",": {"joint"}}


def words_in(phrase: str, *, loosely: bool = False) -> list[Word]:
    """At each place, the longest run of words that means anything. Those that only are idle are left out."""
    units = list(_UNIT.finditer(phrase))
    if len(units) > _MOST_UNITS and not loosely:
        return [Word(phrase, {})]
    lexicon, at = _lexicon(loosely=loosely), 0
    found: list[Word] = []
    while at < min(len(units), _MOST_UNITS):
        start, first = units[at].start(), lexicon.get(units[at][0].lower(), set())
        # Neither "the" nor a verb that opens the phrase is part of a name, as "build" is in "the build script".
        opens = not at or (found and found[-1].means("joint") and found[-1].start == units[at - 1].start())
        is_no_name = not first.isdisjoint(("idle", "joint")) or (opens and not _VERBS.isdisjoint(first))
        readers = (
            {name: READERS[name] for name in ("command", "construct")}
            if is_no_name and units[at][0].isascii()
            else READERS
        )
        for at in range(min(at + _LONGEST_WORD, len(units)), at, -1):  # noqa: B020
            text = phrase[start : units[at - 1].end()]
            senses: dict[str, Globs] = dict.fromkeys(lexicon.get(text.lower().strip("`"), ()), ())
            if senses := senses | {sense: globs for sense, read in readers.items() if (globs := read(text))}:
                break
        senses = senses or dict.fromkeys(lexicon.get(corrected(text.lower(), lexicon), ()), ())
        # "The file" points back, unless its name follows.
        if found and found[-1].means("it") and found[-1].means("file") and "path" in senses:
            found.pop()
        if senses.keys() != {"idle"}:
            found.append(Word(text, senses, start))
    return found


def action_of(words: Sequence[Word]) -> list[Ban]:
    """What one verb and its objects name. A word that fits nowhere may narrow it, and then they name nothing."""
    # To use or run a thing is to have it: "don't use sudo" is "no sudo".
    if any(word.means("use run") and word.means("light") for word in words[:1]):
        words = [Word("", {"have": (), **words[0].senses}), *words[1:]]
    for row in ROWS:
        for at, verb in enumerate(words):
            if verb.means(row.verbs):
                others = [*(word for word in words[:at] if not word.means("light")), *words[at + 1 :]]
                if bans := _fitted(row, others):
                    return bans
    return []


def _fitted(row: Row, others: list[Word]) -> list[Ban]:
    allowed = f"{row.objects.replace('+', ' ')} {row.also}"
    if not all(word.means(f"{allowed} idle") or not word.text for word in others):
        return []
    needs = (objects.split("+") for objects in row.objects.split())
    if not any(
        need == ["-"] or all(any(word.means(one) for word in others) for one in need) for need in needs
    ):
        return []
    kind = ACTIONS[row.actions.split()[0]].target
    naming = [sense for sense in _NAMING.get(kind, (kind,)) if sense in allowed.split()]
    named = [globs for word in others for sense in naming if (globs := word.senses.get(sense))]
    # "The tests in api/" are neither all the tests nor all of api/.
    if len(named) > 1 and not _is_spelt_out(others):
        return []
    targets = tuple(start + end for start in row.targets or ("",) for end in (named[-1] if named else ("",)))
    return [Ban(action, targets if any(targets) else ()) for action in row.actions.split()]


def _is_spelt_out(words: list[Word]) -> bool:
    """True for "the migrations in db/migrate/"."""
    place, *paths = [word.text.lower() for word in words if word.means("path")] or [""]
    return len(paths) == 1 and "/" in paths[0] and "/" not in place and place[:3] in paths[0]


def actions_of(phrase: str, verbs: Sequence[str] = ("have",), nouns: Sequence[Word] = ()) -> list[Ban]:
    """What a list of phrases names. `verbs` may be implied where there is none, and a pronoun may be one of `nouns`."""
    words = words_in(phrase)
    items = [
        list(item) for is_joint, item in groupby(words, lambda word: word.means("joint")) if not is_joint
    ]
    # Only "or" carries a "don't" to another verb: "don't push and run the tests" asks for the tests.
    carries = (
        re.search(r" n?or |[或、/和也]|(commit\w*|ing|s) (and|&) (push|\w+ing)", phrase, re.I) is not None
    )
    bans: list[Ban] = []
    heads: list[Word] = []
    waiting: list[Word] = []
    found: list[Ban] = []
    for at, item in enumerate(items):
        head, *objects = item
        # In "edit or delete a.py" two verbs share an object, and in "edit a.py or b.py" two objects a verb.
        if carries and head.is_verb and not objects and items[at + 1 :] and items[at + 1][0].is_verb:
            waiting.append(head)
            continue
        # After words that mean nothing here, a lone word is no verb: "don't worry about tests or pushing".
        stands_alone = not at or (carries and bool(bans or waiting or objects))
        if found := _of_item(item, nouns) if stands_alone else []:
            shared = [(verb, _of_item([verb, *objects], nouns)) for verb in waiting]
            found = [ban for verb, own in shared for ban in own or action_of([verb])] + found
            heads = [*(verb for verb, own in shared if own), head]
        elif heads:
            found = [ban for verb in heads for ban in _of_item([verb, *item], nouns)] or _of_command(
                bans, item
            )
        else:
            found = next(filter(None, (_of_item([implied(verb), *item], nouns) for verb in verbs)), [])
            found = found if stands_alone or bans else []
        bans, waiting = bans + found, []
    # What follows the last item may qualify them all: "a.py or b.py in the old tree".
    return [] if items and not found and _QUALIFIES.search(phrase, items[-1][0].start) else bans


def _of_command(bans: list[Ban], item: list[Word]) -> list[Ban]:
    """Reads "terraform apply or destroy" with the program twice."""
    program, _, arguments = (bans[-1].targets or ("",))[0].partition(" ") if bans else ("", "", "")
    targets = commands(" ".join((program, *(word.text for word in item)))) if arguments else ()
    return [Ban("run", targets)] if targets else []


def _of_item(item: list[Word], nouns: Sequence[Word]) -> list[Ban]:
    rest = [word for word in item if not word.means("it")]
    own = action_of(rest)
    has_gap = len(rest) < len(item)
    # "Don't commit" is whole as it stands, and "don't delete" may not be.
    if not has_gap and (len(rest) > 1 or (own and own[0].action not in ("write", "delete"))):
        return own if own or not rest[-1].means("anything new") else _with_noun(rest, nouns)
    # With no noun to point to, "don't push it" is about the work, and "don't delete it" about nothing known.
    is_about_work = own and own[0].action in ("commit", "push", "deploy", "publish", "force-push")
    is_about_files = any(word.means("file") for word in (*item, *nouns[:1]))
    return _with_noun(rest, nouns) or (own if (is_about_work and not is_about_files) or not has_gap else [])


def _with_noun(words: list[Word], nouns: Sequence[Word]) -> list[Ban]:
    for noun in nouns:
        # "These files matter, don't delete them" is not about every file.
        if noun.means("file code data") and not noun.means("path"):
            break
        if bans := action_of([*words, noun]):
            return bans
    return []
