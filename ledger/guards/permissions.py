"""Reads what a later statement allows, or what a "yes" to the agent's question does.

It is as generous as `rules` is strict, since a permission that is missed is a false stop.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ledger.caching import memoised
from ledger.guards.actions import ACTIONS
from ledger.guards.guard import Ban
from ledger.guards.patterns import any_of, table
from ledger.guards.phrases import MAX_STATEMENT, clauses, items, looked_up, tidied, uninflected, unquoted
from ledger.guards.rules import without_bans
from ledger.guards.wording import REQUESTS, ROWS

Span = Literal["turn", "unsaid", "always"]


class Permission(NamedTuple):
    permits: tuple[Ban, ...]
    span: Span
    """A bare "you can push" does not say for how long."""


_MOST_WORDS = 14
_OPENING = r"""
    (ok(ay)?|yes|yeah|yep|sure|alright|fine|good|great|cool|now|then|and|also|so|but|just|please|pl[sz]|actually
    …|finally|first|next)\b,?[ ]
    (go ahead( and)?|go on and|(can|could|would|will) you|let'?s|lets|time to
    …|i (want|need|'d like|would like) you to|we need to)[ ]
    (you (should|need to|have to|must)|be sure to|(just )?
    …(this once|this time|for once)|from now on|going forward|remember to|make sure to),?[ ]
    (i (just )?said|i (want|need|'d like) to|let)[ ]|[-*•] |/(?=\w)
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
    {it} (is|are) (now |all |totally )?(fine|ok(ay)?|allowed|welcome|fair game|approved)\b.*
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
_DENIES = r"\b(not|never|no|without|don'?t|nothing)\b|n't\b|不|别|勿|禁|没"
_HARMLESS = r"""
    \b(without (asking|checking)|no need to ask|(don'?t|do not|no longer) (need|have) to ask)\b|不用再?问|不需要问
    没问题
"""
_ONLY_A_NOUN = r"""
    (messages?|hash|history|log|ids?|notifications?|notes?|scripts?|steps?|is|was|were|are|has|fail
    …(s|ed|ing)|broke|keeps|seems|looks|takes)\b
    信息|记录|历史|失败|报错|的|脚本|过|时
"""
_ONCE = r"""
    \b(once|this time|this one|for now|just|one[- ]off|exception|today|go ahead)\b
    \b(push|commit|merge|delete|edit|deploy) (it|this|that|these|them)\b
    [这本]一?[次回]|破例|暂时|临时|吧
"""
_ALWAYS = r"""
    \b(scratch that|changed my mind|as you go|after (each|every))\b
    \b(from now on|going forward|any ?more|no longer|whenever|any ?time|freely|always|to ask|without asking)\b|以后
    今后|随便|随时|不用再?问
"""
_MAY_LAST = rf"""
    \b(can|may|free|allow(ed)?|welcome|ok|okay|fine|safe|permission|use|switch(ed)?|ask|approved|fair game)\b
    \b(never ?mind|forget|ignore|rule|ban)\b
    可以|允许|同意|没问题|改用|换成|{any_of(_ALWAYS)}
"""
_LIFTS = r"""
    (?<!not )(?<!n't )\b(never ?mind|forget|ignore|drop|lift|scrap)( about)? (the|that|my) (no[- ])?{it} (rule|ban)\b
    (?<!not )(?<!n't )\b(never ?mind|forget|ignore) (what i said|the rule) about (not )?{it}([,.;!]|$)
"""
# The action need not open the request: "wrap it up in a commit".
_INNER = r"(\b(go-?ahead|permission|green light|ok|ready|good) to|^(wrap|put|save|finish) .* (in|as|with) an?) {it}"
_CHOOSES = r"^(\w+,? ){0,3}?(use|switch(ed)?( back)? to)\b|改用|换成"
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
_FRONTED = "[把将]?{it}(都|也|给|现在|可以)*{verb}(掉|了|一下|下|上去|吧)*"
_WORD = re.compile(r"[^\x00-\x7f]|[!-~]+")


@memoised(1 << 18, weight=10)
def permissions_in(statement: str) -> tuple[Permission, ...]:
    text = tidied(statement[:MAX_STATEMENT])
    once, always = table(_ONCE).search(text), table(_ALWAYS).search(text)
    found = []
    if lifted := table(_LIFTS, it=".+?").search(text):
        subject = uninflected(lifted[lifted.lastindex or 0])
        named = [permit for verb in ("", "edit ", "add ") for permit, _ in _named(verb + subject)]
        found.append(Permission(tuple(named), "turn" if once else "always"))
    for clause in without_bans(clauses(text)):
        allowing = _allows(clause)
        if permits := tuple(_permits(clause, _ALLOWS, allowing=allowing)):
            lasts = allowing or (table(_CHOOSES).search(clause) and permits[0].action == "manage-packages")
            found.append(
                Permission(permits, "always" if always else "unsaid" if lasts and not once else "turn")
            )
    return tuple(found)


def may_last(statement: str) -> bool:
    """False for a statement that can allow nothing past its turn. It is much cheaper than reading it."""
    return table(_MAY_LAST).search(statement) is not None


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


def _denies(text: str) -> bool:
    return table(_DENIES).search(table(f"{_HARMLESS}|要不要|需不需要").sub("", unquoted(text))) is not None


def _permits(clause: str, lead: str, *, allowing: bool) -> Iterator[Ban]:
    opening = table(f"{lead.strip()}\n{_OPENING.strip()}", before="^(", after=")*")
    if found := table(_IS_ALLOWED, it=".+?").fullmatch(clause):
        subject = opening.sub("", found[found.lastindex or 0])
        # "The tests are fine" says that they need no change.
        is_opened = table(r"allowed|fair game|\w[./]\w|\w/").search(clause)
        clause = f"{subject}, edit {subject}" if is_opened else f"{subject}, use {subject}"
    # "I review and commit" is what the user does.
    if not allowing and table(_USERS_OWN).search(opening.sub("", clause)):
        return
    stem = ""
    for item in items(clause):
        phrase = uninflected(opening.sub("", item).rstrip("吗"))
        # "Push without the tags" still asks for a push, but nothing after a "don't" does.
        if _denies(
            re.sub(
                r"(?<=\w) (without|with no|not|if|that|which) .*|(?<=\w)(而不是|不要用|别用).*", "", phrase
            )
        ):
            return
        if fronted := table(
            _FRONTED, it=".+?", verb="提交|推送|推|删除|删|修改|改|更新|部署|安装|装"
        ).fullmatch(phrase):
            yield from (permit for permit, _ in _named(fronted[2] + fronted[1]))
        named = list(_named(phrase)) or list(_named(stem + phrase) if stem else ())
        if not named and (inner := table(_INNER, it=".+").search(phrase)):
            named = list(_named(inner[1]))
        yield from (permit for permit, _ in named)
        stem = next((stem for _, stem in named if stem), "")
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


def _named(phrase: str) -> Iterator[tuple[Ban, str]]:
    """What the phrase opens with, in each row's longest reading: "commit these with a short message" is `commit`."""
    ends = [word.end() for word in _WORD.finditer(phrase)][
        : _MOST_WORDS if phrase.isascii() else 2 * _MOST_WORDS
    ]
    starts = [phrase[:end] for end in reversed(ends) if not table(_ONLY_A_NOUN).match(phrase[end:].lstrip())]
    for row in (*ROWS, *REQUESTS):
        found = next(((start, one) for start in starts for one in looked_up(start, [row])), None)
        if not found:
            continue
        start, (bans, stem) = found
        # "Delete the unused import" is not about files, and "npm is slow" asks for nothing.
        on_paths = row in ROWS and not bans[0].targets and ACTIONS[bans[0].action].target == "path"
        is_bare_name = row in ROWS and bans[0].targets and not stem and len(start.split()) == 1
        if start == phrase or not (on_paths or is_bare_name):
            yield from ((permit, stem) for ban in bans for permit in _with_narrower(ban))


def _with_narrower(permit: Ban) -> Iterator[Ban]:
    """Whoever asks for one action allows what it takes."""
    needs = {
        "write": ("edit", "create"),
        "commit": ("stage",),
        "delete": ("write",) if permit.targets else (),
        "merge": ("merge-pull-request",),
        "create-branch": ("switch-branch",),
    }
    yield permit
    on_paths = ACTIONS[permit.action].target == "path"
    yield from (Ban(action, permit.targets if on_paths else ()) for action in needs.get(permit.action, ()))
