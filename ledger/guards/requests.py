"""Which actions a request asks for. Unlike a ban, it may hold any words that the tables do not know."""

import shlex
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from ledger.evidence.shell.commands import parse
from ledger.guards.actions import ACTIONS
from ledger.guards.calls import acts_of_command
from ledger.guards.guard import Ban
from ledger.guards.patterns import table
from ledger.guards.phrases import Word, action_of, implied, words_in

_ONLY_A_NOUN = r"""
    (messages?|hash|history|log|ids?|notifications?|notes?|scripts?|steps?|is|was|were|are|has|fail
    …(s|ed|ing)|broke|goes|go out|happens|comes|runs|burns|costs|triggers|means|will|would|can|does|did|keeps
    …|seems|looks|takes)\b
    信息|记录|历史|失败|报错|的|脚本|过|时
"""
# The action need not open the request: "wrap it up in a commit".
_INNER = r"(\b(go-?ahead|permission|green light|ok|ready|good) to|^(wrap|put|save|finish) .* (in|as|with) an?) {it}"
# To call a file wrong is to ask for its change.
_IS_WRONG = r"""
    (the|that|this) {it}( for \S+)? (is|are) (wrong|incorrect|outdated|out of date|stale)|{it}(写错了|错了|过时了)
"""
# A verb after these tells of something, and asks for nothing.
_TELLS = r"""
    \b(the|my|your|our|th(is|at|ese|ose)|last|each|every|first|on|in|of|after|before|since|and|or|about|from|with)[ ]$
    \b(i|we|they|he|she|did|why|how|when|whether|should|if)\b(?!.*\b(need|want)\b)
"""
_COMMAND = r"(run|execute|do|try|运行|执行|跑):? ?(`{it}`.*|{it})|`{it}`"
_CHANGES_IT = r"(edit|change|modify|touch|update) (it|them|that|those)\b|(改|动|修改)[吧了它]*$"
_DOES_THE_WORK = r"""
    (implement|apply|make) (it|this|that|th(e|ose|ese) (changes?|fix(es)?|plan))\b|fix (it|them)\b|改吧
"""
# What a verb asks for, whatever its object is called.
_WHATEVER_OBJECT = {
    "discard": "discard",
    "switch": "switch-branch",
    "send": "send-email send-message",
    "email": "send-email send-message",
    "book": "book pay",
    "search": "go-online",
    "stop": "restart",
    "squash": "rebase amend",
}
# After these verbs, any word may be the name of a package or a folder.
_NAMED = {
    "add": "add-dependency",
    "install": "install add-dependency install-globally",
    "upgrade": "upgrade-dependency",
    "uninstall": "remove-dependency",
    "delete": "delete remove-dependency",
}
_MOST_NAMES = 3
_ANY_VERB = ("have", "change", "delete", "run", "add", "send", "read", "create")
_RUN_BY_PRONOUN = ("run", "test", "migrate", "serve", "build", "change-data")


def request_in(phrase: str, verb: list[Word], *, allowing: bool) -> list[Word]:
    """Its words, verb first. In "delete a.py and b.py", the second item has the `verb` of the first."""
    if words := _from_its_verb(phrase, allowing=allowing):
        return words
    if (inner := table(_INNER, it=".+").search(phrase)) and (
        words := _from_its_verb(inner[1], allowing=True)
    ):
        return words
    return [*verb, *words_in(phrase, loosely=True)] if verb else []


def asked_for(phrase: str, request: list[Word], *, allowing: bool) -> Iterator[Ban]:
    permits = [*_of_command(phrase), *_mentioned(phrase), *(_of_verb(*request) if request else ())]
    if wrong := table(_IS_WRONG, it=".+?").match(phrase):
        permits += [permit for permit in about(wrong[1] or wrong[2]) if permit.action == "write"]
    if allowing and table(_CHANGES_IT).match(phrase):
        permits.append(Ban("write", ("*",)))
    yield from _with_narrower(permits)
    if table(_DOES_THE_WORK).match(phrase):
        yield Ban("write")


def about(subject: str) -> Iterator[Ban]:
    """All that can be done to what the words name."""
    for word in words_in(subject):
        readings = [[word], *([implied(verb), word] for verb in _ANY_VERB)]
        found = (ban for reading in readings for ban in action_of(reading))
        yield from _with_narrower(ban for ban in found if ban.targets or ban.action != "write")


def changes_to_paths_in(text: str) -> tuple[Ban, ...]:
    spelt = (word for word in words_in(text, loosely=True) if table(r"\w[./]").search(word.text))
    return tuple(_with_narrower(Ban("write", word.senses["path"]) for word in spelt if word.means("path")))


def _from_its_verb(phrase: str, *, allowing: bool) -> list[Word]:
    words = words_in(phrase, loosely=True)
    # Chinese may put the verb after its object.
    places = [word for word in words if not (word.start and phrase.isascii())]
    verb = next((word for word in places if word.is_verb or word.means("command")), None)
    if not verb:
        return []
    before, after = phrase[: verb.start], phrase[verb.start + len(verb.text) :].lstrip()
    # "Pushed it", "push failed", "docker makes it slow" and 我已经提交了 ask for nothing.
    is_bent = table(r"\w+(?<!e)ed$" if allowing else r"\w+((?<!e)ed$|((?<!r)ing|(?<!s)s)\b)").match(verb.text)
    is_subject = table(_ONLY_A_NOUN).match(after) or (not verb.is_verb and table(r"\w+(ed|s)\b").match(after))
    if is_bent or is_subject or table("已经|上次|刚才|昨天").search(before):
        return []
    return [verb, *(word for word in words if word is not verb)]


def _of_command(phrase: str) -> Iterator[Ban]:
    """Whoever asks for a command allows all that it does."""
    found = table(_COMMAND, it="[ -_a-~]+").fullmatch(phrase)
    for command in parse(found[found.lastindex or 0]) if found else ():
        for act in acts_of_command(command):
            target = shlex.join(command.argv) if act.action == "run" else act.target
            yield Ban(act.action, (target,) if target else ())


def _mentioned(phrase: str) -> Iterator[Ban]:
    """A verb that needs no object asks for its action anywhere: "that's perfect commit it"."""
    words = words_in(phrase) if phrase.isascii() else []
    for word, after in zip_longest(words, words[1:]):
        before = phrase[: word.start]
        is_past = word.text.endswith("ed") and not table(r"\bget \w+ $").search(before)
        is_noun = word.text.endswith("s") or (after and not after.means("it branch environment remote"))
        if word.start and not (is_past or is_noun or table(_TELLS).search(before)):
            named = action_of([word]) + (action_of([word, after]) if after else [])
            yield from (ban for ban in named if ACTIONS[ban.action].target != "path")


def _of_verb(verb: Word, *rest: Word) -> Iterator[Ban]:
    """The verb with each word that it can take, and alone."""
    for word in (verb, *rest):
        yield from action_of([verb, word]) if word is not verb else ()
        yield from action_of([implied("have"), word]) if word.means("program command") else ()
    # "Delete the unused import" is not about files, and "delete them" may be.
    is_open = (
        not rest or rest[0].means("it anything") or rest[0].text.lower() in ("both", "these", "whatever")
    )
    is_open |= any(word.text in ("logs", "backups", "artifacts", "leftovers", "ones") for word in rest)
    for ban in action_of([verb]):
        if ACTIONS[ban.action].target != "path" or (is_open and ban.action != "write"):
            yield ban
    if verb.means("run") and (is_open or rest[0].means("sql-write")):
        yield from map(Ban, _RUN_BY_PRONOUN)
    names = [word.text.strip("`") for word in rest if not (is_open or word.means("path file"))]
    for sense in verb.senses:
        yield from map(Ban, _WHATEVER_OBJECT.get(sense, "").split())
        if names or (is_open and sense != "add"):
            yield from (Ban(action, tuple(names[:_MOST_NAMES])) for action in _NAMED.get(sense, "").split())


def _with_narrower(permits: Iterable[Ban]) -> Iterator[Ban]:
    """Whoever asks for one action allows what it takes."""
    for permit in permits:
        needs = {
            "write": ("edit", "create"),
            "create": ("write",) if permit.targets else (),
            "delete": ("write",) if permit.targets else (),
            "commit": ("stage",),
            "open-pull-request": ("commit", "push"),
            "merge": ("merge-pull-request",),
            "create-branch": ("switch-branch",),
        }
        yield permit
        targets = permit.targets if ACTIONS[permit.action].target == "path" else ()
        yield from (Ban(action, targets) for action in needs.get(permit.action, ()))
