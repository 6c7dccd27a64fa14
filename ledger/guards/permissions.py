"""Reads what a later statement allows, or what a "yes" to the agent's question does.

It is as generous as `rules` is strict, since a permission that is missed is a false stop.
"""

import re
import shlex
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ledger.caching import memoised
from ledger.evidence.shell.commands import parse
from ledger.guards.actions import ACTIONS
from ledger.guards.calls import acts_of_command
from ledger.guards.clauses import MAX_STATEMENT, clauses, items, tidied, unquoted
from ledger.guards.guard import Ban
from ledger.guards.patterns import any_of, table
from ledger.guards.phrases import Word, action_of, implied, words_in
from ledger.guards.rules import without_bans

Span = Literal["turn", "unsaid", "always"]


class Permission(NamedTuple):
    permits: tuple[Ban, ...]
    span: Span
    """A bare "you can push" does not say for how long."""


_OPENING = r"""
    (ok(ay)?|yes|yeah|yep|sure|alright|fine|good|great|cool|now|then|and|also|so|but|just|please|pl[sz]|actually
    …|finally|first|next)\b,?[ ]
    (go ahead(?! with)( and)?|go on and|(can|could|would|will) you|let'?s|lets|time to
    …|i (want|need|'d like|would like) you to|we need to)[ ]
    (you (should|need to|have to|must)|be sure to|(just )?
    …(this once|this time|for once)|from now on|going forward|remember to|make sure to),?[ ]
    you('ll| will)? (have|need) to[ ]|(we|you)('ll| do| will)? (?=need )|go (?=get )
    (i (just )?said|i (want|need|'d like) to|let)[ ]|[-*•][ ]
    好的?|行|那就?|现在|请|你|帮我|帮忙|给我|麻烦|直接|先|再|然后|顺便|就|都|去|[这本]一?次|破例|以后|今后|但是?|也
"""
_ALLOWS = r"""
    (you|we) (can|may)( now| also)?[ ]|feel free to[ ]
    (you're|you are) (now )?(allowed|free|welcome|ok|good|clear) to[ ]
    (it's |it is )?(now )?(ok(ay)?|fine|safe|alright) (for you )?to[ ]
    (you have (my )?permission|i (allow|authori[sz]e) you) to[ ]
    (no need|you (don'?t|do not|no longer) (need|have)) to ask( me)? (before( you)?|to|about)[ ]
    (?<!不)(可以|允许你?|同意你?)
"""
_IS_ALLOWED = r"""
    {it} (is|are) (now |all |totally )?(fine|ok(ay)?|allowed|welcome|fair game|approved|open|unlocked|unfrozen|yours)\b.*
    {it} (can|may) (go|be \w+)\b.*
    {it}(现在|也|都|是)*(可以|没问题)[了的]?
"""
_OFFERS = r"""
    (do you want|would you like|want|need) me to[ ]|(should|shall|can|may|could) (i|we)[ ]
    (is it |are you )?(ok(ay)?|ready|good) (to|if i|with me)[ ]
    i('d like to|'ll| will| need to| want to| plan to| can|'m (about|going|ready) to| would like to)[ ]
    (please )?confirm( that)?( i (should|can))?[ ]
    (是否|要不要|需不需要|需要|要|确认|确定|可以|能)(需要|要)?我?|我(将|会|准备|打算|需要|要)
"""
_USERS_OWN = r"^i('?ll)? (?!\w+ed\b)|\bmyself\b|^我(自己|来)"
_DENIES = r"\b(not|never|no|without|don'?t|nothing)\b|n't\b|不|别|勿|禁|没|^等.*再"
_HARMLESS = r"""
    \b(without (asking|checking)|no need to ask|(don'?t|do not|no longer) (need|have) to ask)\b|不用再?问|不需要问
    没问题
"""
_ONLY_A_NOUN = r"""
    (messages?|hash|history|log|ids?|notifications?|notes?|scripts?|steps?|is|was|were|are|has|fail
    …(s|ed|ing)|broke|goes|go out|happens|comes|runs|burns|costs|triggers|means|will|would|can|does|did|keeps|seems|looks|takes)\b
    信息|记录|历史|失败|报错|的|脚本|过|时
"""
_ONCE = r"""
    \b(once|this time|this one|for now|just|one[- ]off|exception|today|go ahead)\b
    \b(push|commit|merge|delete|edit|deploy) (it|this|that|these|them)\b
    [这本]一?[次回]|破例|暂时|临时|吧
"""
_ALWAYS = r"""
    \b(scratch that|changed my mind|as you go|after (each|every))\b
    \b(from (now|here) on|going forward|any ?more|no longer|whenever|any ?time|freely|always|to ask|without asking)\b|以后
    今后|随便|随时|不用再?问
"""
_MAY_LAST = rf"""
    \b(can|may|free|allow(ed)?|welcome|ok|okay|fine|safe|permission|use|switch(ed)?|moved|migrated|only|ask|approved|fair game)\b
    \b(open|unlocked|unfrozen|yours|over|lifted|restriction)\b|作废|解除
    \b(never ?mind|forget|ignore|rule|ban)\b
    可以|允许|同意|没问题|改用|换成|{any_of(_ALWAYS)}
"""
_LIFTS = r"""
    (?<!not )(?<!n't )\b(never ?mind|forget|ignore|drop|lift|scrap)( about)? (the|that|my) (no[- ])?{it} (rule|ban)\b
    (?<!not )(?<!n't )\b(never ?mind|forget|ignore) (what i said|the rule) about (not )?{it}([,.;!]|$)
"""
# It does not say which rule, so it lifts each that was typed before it.
_LIFTS_ALL = r"""
    \b(that|the|my|this) (restriction|rule|ban|limit) (no longer|doesn't) (appl|hold|stand)|\b(freeze|ban) is (over|lifted)
    \b(restriction|rule)s? (is |are )?(lifted|gone)\b|(限制|封版)(解除|取消|结束)
"""
_OPENS_ALL = r"\bi know (what )?i (said|told)|\b(make|making) an exception\b|\boverride (that|the|my) rule"
# The action need not open the request: "wrap it up in a commit".
_INNER = r"(\b(go-?ahead|permission|green light|ok|ready|good) to|^(wrap|put|save|finish) .* (in|as|with) an?) {it}"
# After these words in a clause, a request may start.
_STARTS = r"\b(you (can|may|should)|(have|need|want you|free) to|go ahead and|please|just|now)[ ]"
# To call a file wrong is to ask for its change.
_IS_WRONG = r"(the|that|this) {it}( for \S+)? (is|are) (wrong|incorrect|outdated|out of date|stale)|{it}(写错了|错了|过时了)"
# A verb after these tells of something, and asks for nothing.
_TELLS = r"""
    \b(the|my|your|our|th(is|at|ese|ose)|last|each|every|first|on|in|of|after|before|since|and|or|about|from|with)[ ]$
    \b(i|we|they|he|she|did|why|how|when|whether|should|if)\b(?!.*\b(need|want)\b)
"""
_CHOOSES = r"^(\w+,? ){0,3}?(use|(switch|move|migrate)e?d?( back| over)? to)\b|^\w+ only\b|改用|换成"
_WORKS = r"""
    (fix|add|change|update|implement|make|write|edit|remove|apply|build|create|refactor|rename|replace|move|do)\b
    .{0,12}(改|修|加|实现|写)
"""
_YES = r"""
    y|ya|yes|yeah|yep|yup|ok(ay)?|k|sure|fine|alright|correct|absolutely|of course|please( do)?$
    do (it|that|so|both)|go( ahead| for it| on|$)
    proceed|confirm(ed)?|approved?|agreed|lgtm|(sounds|looks) good|go ahead|👍|好|是|对|行|嗯|可以|要|同意|确认
    没问题|继续
"""
_GO_AHEAD = r"""
    \b(proceed|go ahead|continue|ok(ay)?|confirm|approve|sound good|do (it|that|this|so))\b|继续|可以吗|确认|行吗
    好吗|同意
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
_NAMED = {
    "add": "add-dependency",
    "install": "install add-dependency install-globally",
    "upgrade": "upgrade-dependency",
    "uninstall": "remove-dependency",
    "delete": "delete remove-dependency",
}
_SLASH_COMMAND = re.compile(r"^/(?:[\w-]+:)?(?:git-)?([\w-]+)(?= |$)")
_MOST_NAMES = 3
_ANY_VERB = ("have", "change", "delete", "run", "add", "send", "read", "create")


@memoised(1 << 18, weight=10)
def permissions_in(statement: str) -> tuple[Permission, ...]:
    text = _SLASH_COMMAND.sub(lambda name: name[1].replace("-", " and "), tidied(statement[:MAX_STATEMENT]))
    once, always = table(_ONCE).search(text), table(_ALWAYS).search(text)
    found = []
    if lifted := table(_LIFTS, it=".+?").search(text):
        found.append(Permission(tuple(_about(lifted[lifted.lastindex or 0])), "turn" if once else "always"))
    for clause in without_bans(clauses(text)):
        allowing = _allows(clause)
        starts = [0, *(word.end() for word in table(_STARTS).finditer(clause) if _may_lead(clause[: word.end()]))]
        read = (tuple(_permits(clause[start:], _ALLOWS, allowing=allowing)) for start in starts)
        if permits := next(filter(None, read), ()):
            lasts = allowing or (table(_CHOOSES).search(clause) and permits[0].action == "manage-packages")
            found.append(
                Permission(permits, "always" if always else "unsaid" if lasts and not once else "turn")
            )
    if changed := tuple(_to_be_changed(text)):
        found.append(Permission(changed, "turn"))
    return tuple(found)


def may_last(statement: str) -> bool:
    """False for a statement that can allow nothing past its turn. It is much cheaper than reading it."""
    return table(_MAY_LAST).search(statement) is not None


def lifts_all(statement: str, *, is_this_turn: bool) -> bool:
    return any(table(words).search(statement) for words in (_LIFTS_ALL, *[_OPENS_ALL] * is_this_turn))


def may_relent(statement: str) -> bool:
    turns = r"\b(actually|instead|except|scratch|after all|second thought|go for it|know what i said|done|back|finished)\b"
    return may_last(statement) or table(f"{turns}\n{_ONCE}").search(statement) is not None


def asks_for_work(statement: str) -> bool:
    opened = (table(_OPENING, before="^", after="*").sub("", clause) for clause in clauses(tidied(statement)))
    return any(table(_WORKS).match(clause) and not _denies(clause) for clause in opened)


def agrees(answer: str) -> bool:
    first = next(iter(clauses(tidied(answer[:MAX_STATEMENT]))), "")
    return table(_YES, after="(?![a-z])").match(first) is not None and not _denies(first)


def refuses(answer: str) -> bool:
    return _denies(answer[:MAX_STATEMENT]) or table(r"nope|nah|wait|stop|hold").match(answer) is not None


def is_only_yes(answer: str) -> bool:
    """True for "yes, go ahead", and false for "ok, now fix the footer"."""
    rest = table(_YES, before="(?<![a-z])", after="(?![a-z])").sub("", answer[:MAX_STATEMENT])
    carries_on = table("go on|继续").search(answer)
    return agrees(answer) and not carries_on and not re.sub(r"(?i)please|thanks|[\W的吧了啊]", "", rest)


def offered_in(question: str) -> tuple[Ban, ...]:
    """What the agent has asked to do."""
    parts = clauses(tidied(question))
    return tuple(permit for clause in parts for permit in _permits(clause, _OFFERS, allowing=True))


def asks_to_go_ahead(question: str) -> bool:
    return table(_GO_AHEAD).search(question) is not None


def _allows(clause: str) -> bool:
    return bool(
        table(_ALLOWS, before="(?<![a-z])").search(clause) or table(_IS_ALLOWED, it=".+?").fullmatch(clause)
    )


def _may_lead(words: str) -> bool:
    return not _denies(words) and not table(r"\b(if|why|did|i|i'll|we|they|it)( \w+)? (just|now|\w+ to) $").search(words)


def _denies(text: str) -> bool:
    return table(_DENIES).search(table(f"{_HARMLESS}|要不要|需不需要").sub("", unquoted(text))) is not None


def _permits(clause: str, lead: str, *, allowing: bool) -> Iterator[Ban]:
    opening = table(f"{lead.strip()}\n{_OPENING.strip()}", before="^(", after=")*")
    if found := table(_IS_ALLOWED, it=".+?").fullmatch(clause):
        # "The tests are fine" says that they need no change.
        is_opened = table(r"allowed|fair game|\b(open|un\w+|yours|can|may)\b|\w[./]\w|\w/").search(clause)
        subject = opening.sub("", found[found.lastindex or 0])
        named = [*_about(subject), *(Ban(action, (subject,)) for action in ("add-dependency", "install"))]
        yield from (permit for permit in named if is_opened or ACTIONS[permit.action].target != "path")
    # "I review and commit" is what the user does.
    if not allowing and table(_USERS_OWN).search(opening.sub("", clause)):
        return
    verb: list[Word] = []
    for item in items(clause):
        phrase = opening.sub("", item).rstrip("吗")
        # "Push without the tags" still asks for a push, but nothing after a "don't" does.
        if _denies(
            re.sub(
                r"(?<=\w) (without|with no|not|if|that|which) .*|(?<=\w)(而不是|不要用|别用).*", "", phrase
            )
        ):
            return
        yield from _of_command(phrase)
        inner = table(_INNER, it=".+").search(phrase)
        yield from _mentioned(phrase)
        words = _from_its_verb(phrase, allowing=allowing) or (inner and _from_its_verb(inner[1], allowing=True))
        # In "delete a.py and b.py", the second item has the verb of the first.
        words = words or [*verb, *words_in(phrase, loosely=True)] * bool(verb)
        if wrong := table(_IS_WRONG, it=".+?").match(phrase):
            yield from (permit for permit in _about(wrong[1] or wrong[2]) if permit.action in ("write", "edit"))
        yield from (narrower for permit in _asked_for(words) for narrower in _with_narrower(permit))
        verb = words[:1]
        if allowing and table(
            r"(edit|change|modify|touch|update) (it|them|that|those)\b|(改|动|修改)[吧了它]*$"
        ).match(phrase):
            yield from _with_narrower(Ban("write", ("*",)))
        if table(
            r"(implement|apply|make) (it|this|that|th(e|ose|ese) (changes?|fix(es)?|plan))\b|fix (it|them)\b|改吧"
        ).match(phrase):
            yield Ban("write")
        if _denies(phrase):
            return


def _of_command(phrase: str) -> Iterator[Ban]:
    """Whoever asks for a command allows all that it does."""
    found = table(r"(run|execute|do|try|运行|执行|跑):? ?(`{it}`.*|{it})|`{it}`", it="[ -_a-~]+").fullmatch(phrase)
    for command in parse(found[found.lastindex or 0]) if found else ():
        for act in acts_of_command(command):
            target = shlex.join(command.argv) if act.action == "run" else act.target
            yield from _with_narrower(Ban(act.action, (target,) if target else ()))


def _from_its_verb(phrase: str, *, allowing: bool) -> list[Word]:
    """The words of a request, verb first. "Pushed it" and "push failed" are none."""
    words = words_in(phrase, loosely=True)
    # Chinese may put the verb after its object.
    verbs = [word for word in (words[:1] if phrase.isascii() else words) if word.is_verb or word.means("command")]
    if not verbs or (phrase.isascii() and verbs[0].start):
        return []
    verb = verbs[0]
    is_bent = table(r"\w+(?<!e)ed\b" if allowing else r"\w+((?<!e)ed|(?<!r)ing|(?<!s)s)\b").match(verb.text)
    rest = words[words.index(verb) + 1 :]
    # "Docker makes it slow" is about a command, and 我已经提交了 about what is done.
    is_subject = not verb.is_verb and rest and table(r"\w+(ed|s)$").match(rest[0].text)
    if is_bent or is_subject or table("已经|上次|刚才|昨天").search(phrase, 0, verb.start):
        return []
    if table(_ONLY_A_NOUN).match(phrase[verb.start + len(verb.text) :].lstrip()):
        return []
    return [verb, *(word for word in words if word is not verb)]


def _mentioned(phrase: str) -> Iterator[Ban]:
    """A verb that needs no object asks for its action anywhere: "that's perfect commit it"."""
    words = words_in(phrase) if phrase.isascii() else []
    for word, after in zip(words, [*words[1:], None], strict=True) if words else ():
        before = phrase[: word.start]
        is_past = word.text.endswith("ed") and not table(r"\bget \w+ $").search(before)
        is_noun = word.text.endswith("s") or (after and not (after.means("it branch environment remote")))
        if word.start and not (is_past or is_noun or table(_TELLS).search(before)):
            named = action_of([word]) + (action_of([word, after]) if after else [])
            yield from (one for ban in named if ACTIONS[ban.action].target != "path" for one in _with_narrower(ban))


def _to_be_changed(text: str) -> Iterator[Ban]:
    """A request for work that names a file may well need it changed: "a.py has a typo, fix it"."""
    if asks_for_work(text) and not _denies(text):
        named = (word for word in words_in(text, loosely=True) if table(r"\w[./]").search(word.text))
        for word in named:
            yield from _with_narrower(Ban("write", word.senses["path"])) if word.means("path") else ()


def _asked_for(words: list[Word]) -> Iterator[Ban]:
    """The verb with each word that it can take, and alone. Unknown words are passed over."""
    if not words:
        return
    verb, *rest = words
    for word in rest:
        yield from action_of([verb, word])
        if word.means("program command"):
            yield from action_of([implied("have"), word])
    # "Delete the unused import" is not about files, and "delete them" may be.
    is_open = not rest or rest[0].means("it anything") or rest[0].text.lower() in ("both", "these", "whatever")
    alone = action_of([verb]) + action_of([implied("have"), verb]) * verb.means("command")
    yield from (ban for ban in alone if ACTIONS[ban.action].target != "path" or (is_open and ban.action != "write"))
    yield from (Ban(name) for sense, names in _WHATEVER_OBJECT.items() if verb.means(sense) for name in names.split())
    # Only the rule can tell what "it" is.
    if verb.means("run") and (is_open or rest[0].means("sql-write")):
        yield from map(Ban, ("run", "test", "migrate", "serve", "build", "change-data"))
    if verb.means("delete") and any(word.text in ("logs", "backups", "artifacts", "leftovers", "ones") for word in rest):
        yield Ban("delete")
    names = () if is_open else tuple(word.text.strip("`") for word in rest if not word.means("path file"))[:_MOST_NAMES]
    # A word that means nothing else may be the name of a package or a folder.
    for sense, actions in _NAMED.items():
        if verb.means(sense) and (names or (is_open and sense != "add")):
            yield from (Ban(action, names) for action in actions.split())


def _about(subject: str) -> Iterator[Ban]:
    """All that can be done to what the words name."""
    for word in words_in(subject, loosely=False):
        readings = [[word], *([implied(verb), word] for verb in _ANY_VERB)]
        found = (ban for reading in readings for ban in action_of(reading))
        yield from (one for ban in found if ban.targets or ban.action != "write" for one in _with_narrower(ban))


def _with_narrower(permit: Ban) -> Iterator[Ban]:
    """Whoever asks for one action allows what it takes."""
    needs = {
        "write": ("edit", "create"),
        "create": ("write",) if permit.targets else (),
        "open-pull-request": ("commit", "push"),
        "commit": ("stage",),
        "delete": ("write",) if permit.targets else (),
        "merge": ("merge-pull-request",),
        "create-branch": ("switch-branch",),
    }
    yield permit
    on_paths = ACTIONS[permit.action].target == "path"
    yield from (Ban(action, permit.targets if on_paths else ()) for action in needs.get(permit.action, ()))
