"""Reads what a later statement allows, or what a "yes" to the agent's question does.

It is as generous as `rules` is strict, since a permission that is missed is a false stop.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ledger.caching import memoised
from ledger.guards.actions import ACTIONS
from ledger.guards.clauses import MAX_STATEMENT, clauses, items, tidied, unquoted
from ledger.guards.guard import Ban
from ledger.guards.patterns import any_of, table
from ledger.guards.phrases import Word
from ledger.guards.requests import about, asked_for, changes_to_paths_in, request_in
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
    (we|we've|we have) (?=(switch|mov|migrat)ed )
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
    {it} (is|are) (now |all |totally )?(fine|ok(ay)?|allowed|welcome|fair game|approved|open|unlocked|unfrozen
    …|yours)\b.*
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
_ONCE = r"""
    \b(once|this time|this one|for now|just|one[- ]off|exception|today|go ahead)\b
    \b(push|commit|merge|delete|edit|deploy) (it|this|that|these|them)\b
    [这本]一?[次回]|破例|暂时|临时|吧
"""
_ALWAYS = r"""
    \b(scratch that|changed my mind|as you go|after (each|every))\b
    \b(from (now|here) on|going forward|any ?more|no longer|whenever|any ?time|freely|always|to ask
    …|without asking)\b|以后
    今后|随便|随时|不用再?问
"""
_MAY_LAST = rf"""
    \b(can|may|free|allow(ed)?|welcome|ok|okay|fine|safe|permission|use|switch(ed)?|moved|migrated|only|ask
    …|approved|fair game)\b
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
    \b(that|the|my|this) (restriction|rule|ban|limit) (no longer|doesn't) (appl|hold|stand)
    \bban is (over|lifted)
    \b(restriction|rule)s? (is |are )?(lifted|gone)\b|限制(解除|取消|结束)
"""
_NAMES_A_RULE = r"\b(the|that|my) {it}(restriction|rule|ban)s? (is |are )?(lifted|gone|over)\b"
_ENDS_A_FREEZE = r"\bfreeze is (over|lifted)|封版(解除|取消|结束)"
_FROZEN = "freeze frozen deploy release publish ship merge 封版 冻结 部署 发布 上线 合并"
_RELENTS = r"\b(actually|instead|except|scratch|after all|second thought|go for it|done|back|finished)\b"
_OPENS_ALL = r"\bi know (what )?i (said|told)|\b(make|making) an exception\b|\boverride (that|the|my) rule"
# After these words in a clause, a request may start.
_STARTS = r"\b(you (can|may|should)|(have|need|want you|free) to|go ahead and|please|just|now)[ ]"
_HAS_A_SUBJECT = r"\b(if|why|did|i|i'll|we|they|it)( \w+)? (just|now|\w+ to) $"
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
_SLASH_COMMAND = re.compile(r"^/(?:[\w-]+:)?(?:git-)?([\w-]+)(?= |$)")


@memoised(1 << 18, weight=10)
def permissions_in(statement: str) -> tuple[Permission, ...]:
    text = _SLASH_COMMAND.sub(lambda name: name[1].replace("-", " and "), tidied(statement[:MAX_STATEMENT]))
    once, always = table(_ONCE).search(text), table(_ALWAYS).search(text)
    found = []
    if lifted := table(_LIFTS, it=".+?").search(text):
        found.append(Permission(tuple(about(lifted[lifted.lastindex or 0])), "turn" if once else "always"))
    for clause in without_bans(clauses(text)):
        allowing = _allows(clause)
        starts = [
            0,
            *(word.end() for word in table(_STARTS).finditer(clause) if _may_lead(clause[: word.end()])),
        ]
        read = (tuple(_permits(clause[start:], _ALLOWS, allowing=allowing)) for start in starts)
        if permits := next(filter(None, read), ()):
            names_a_manager = any(permit.action == "manage-packages" for permit in permits)
            lasts = allowing or (names_a_manager and table(_CHOOSES).search(clause))
            found.append(
                Permission(permits, "always" if always else "unsaid" if lasts and not once else "turn")
            )
    # A request for work that names a file may well need it changed: "a.py has a typo, fix it".
    if asks_for_work(text) and not _denies(text) and (changed := changes_to_paths_in(text)):
        found.append(Permission(changed, "turn"))
    return tuple(found)


def may_last(statement: str) -> bool:
    """False for a statement that can allow nothing past its turn. It is much cheaper than reading it."""
    return table(_MAY_LAST).search(statement) is not None


def lifted_subject(statement: str, *, is_this_turn: bool) -> str | None:
    """If it says that a rule has ended: words for what that rule was about, which are empty if it may be any."""
    if named := table(_NAMES_A_RULE, it=r"(\S+ ){1,3}?").search(statement):
        return named[1]
    if table(_ENDS_A_FREEZE).search(statement):
        return _FROZEN
    lifts = any(table(words).search(statement) for words in (_LIFTS_ALL, *[_OPENS_ALL] * is_this_turn))
    return "" if lifts else None


def may_relent(statement: str) -> bool:
    return may_last(statement) or any(table(words).search(statement) for words in (_RELENTS, _ONCE))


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
    return not _denies(words) and not table(_HAS_A_SUBJECT).search(words)


def _denies(text: str) -> bool:
    return table(_DENIES).search(table(f"{_HARMLESS}|要不要|需不需要").sub("", unquoted(text))) is not None


def _permits(clause: str, lead: str, *, allowing: bool) -> Iterator[Ban]:
    opening = table(f"{lead.strip()}\n{_OPENING.strip()}", before="^(", after=")*")
    if found := table(_IS_ALLOWED, it=".+?").fullmatch(clause):
        # "The tests are fine" says that they need no change.
        is_opened = table(r"allowed|fair game|\b(open|un\w+|yours|can|may)\b|\w[./]\w|\w/").search(clause)
        subject = opening.sub("", found[found.lastindex or 0])
        named = [*about(subject), *(Ban(action, (subject,)) for action in ("add-dependency", "install"))]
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
        words = request_in(phrase, verb, allowing=allowing)
        yield from asked_for(phrase, words, allowing=allowing)
        verb = words[:1]
        if _denies(phrase):
            return
