"""Cuts a statement into clauses, and looks a phrase up in the table of wording."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ledger.guards.guard import Ban
from ledger.guards.patterns import alternatives, any_of, table
from ledger.guards.targets import READERS
from ledger.guards.wording import GERUNDS, PARTICIPLES, Row

MAX_STATEMENT = 600

_HAN = "\u4e00-\u9fff"
_MARKS = str.maketrans(
    {"’": "'", "，": ", ", "；": "; ", "。": ". ", "：": ": ", "！": "! ", "？": "? ", "（": " (", "）": ") "}
)
_BOLD = re.compile(r"(?<![\w/])\*\*(?=[\w`])|(?<=[\w`.])\*\*(?![/.]\w)")
_ASIDE = re.compile(r"(?<=not|n't|ver), (?:ever|under any circumstances|i repeat),", re.IGNORECASE)
_QUOTED = re.compile(r"`[^`]{1,200}`|\"[^\"]{1,200}\"|“[^”]{1,200}”|「[^」]{1,200}」")
_SLOT = re.compile(r"\{([a-z]+)\}")
_NEW_CLAUSE = any_of(r"""
    (please )?(don'?t|do not|never|no|only|ask|always|leave|stay|keep|just|it|they|that|those|we|i|you|use|make sure)\b
""")
# A comma between short items that "or" or "and" closes is a list's, and ends no clause.
_IN_A_LIST = any_of(rf"""
    (?!{_NEW_CLAUSE})(([^\s,]+ ){{0,3}}[^\s,]+,? (or|nor|and) |([^\s,]+ ){{0,2}}[^\s,]+, (\S+ ){{0,8}}(or|nor|and) |
    …(or|nor|and) |\S*[./]\w\S*(,|\.?$)|\S+/(,|\.?$))
""")
_BREAKS = rf"""
    [;!?] ?|(?<! )\.+( |$)|(?<= \.)\.( |$)|: | [-–]{{1,2}} | ?—+ ?| ?\(|\) ?
    ,? (because|cause|since(?= (it|they|that|those|the|we|i|you)\b)|as(?! (is|it|they|read|root))|so|but(?= \w+ )|
    …(and )?then)[ ]
    (?<=[a-z])(?<!unless)(?<!until)(?<!till)(?<!if)(?<!when)(?<!before)(?<!after)(?<!once)(?<!that)(?<!what)(?<!and)[ ]
    …(?=i'?ll |i will |i (want|need|wanna) to |(just|only) (tell|explain|review|look|show|draft))
    ,? (and|but) (?={_NEW_CLAUSE}|(commit|push) (it|this|that))|, (?!{_IN_A_LIST})|,(?=[{_HAN}])|(?<=[{_HAN}]),
    (?<=[{_HAN}])(?<![改动碰删除行用要别]) (?=[{_HAN}])
    [ ](?=不要|别|禁止|只[能改准许]|不[许准])(?![{_HAN}]{{2,5}}([,.;!]|$))
    (?<=.)(?=也不[要能许准]|也别|但是?(不要|别)|然后)
"""
_SPACE_BY_HAN = re.compile(f"(?<=[{_HAN}、]) | (?=[{_HAN}、])")


class Phrase(NamedTuple):
    bans: tuple[Ban, ...]
    stem: str = ""
    """The words before its target, which the next item of a list may share."""


def tidied(statement: str) -> str:
    """On one line, with ASCII marks. Nothing is left of one that is too long to be a single rule."""
    if len(statement) > MAX_STATEMENT:
        return ""
    plain = _ASIDE.sub("", _BOLD.sub("", statement.translate(_MARKS)))
    return " ".join(plain.replace("\n", "; ").split())


def unquoted(text: str) -> str:
    """The same length, with nothing to be read inside quotes."""
    return _QUOTED.sub(lambda found: "_" * len(found[0]), text)


def clauses(text: str) -> list[str]:
    breaks = table(_BREAKS).finditer(unquoted(text))
    cuts = [0, *(edge for found in breaks for edge in found.span()), len(text)]
    found = (text[start:end].strip(" ,") for start, end in zip(cuts[::2], cuts[1::2], strict=True))
    return [_SPACE_BY_HAN.sub("", clause) for clause in found if clause]


def items(text: str) -> list[str]:
    joints = table(
        r",? (or|nor|and|and/or|&) |, |、|或者?|以及|和|(?<!合)并且?|(?<=commit)/|(?<=edit)/"
    ).finditer(unquoted(text))
    cuts = [0, *(edge for found in joints for edge in found.span()), len(text)]
    return [text[start:end].strip() for start, end in zip(cuts[::2], cuts[1::2], strict=True)]


def uninflected(phrase: str) -> str:
    first, space, rest = phrase.partition(" ")
    return (GERUNDS.get(first.lower()) or PARTICIPLES.get(phrase.lower()) or first) + space + rest


def looked_up(phrase: str, rows: Sequence[Row]) -> Iterator[Phrase]:
    for row in rows:
        for form, slot in _forms(row, phrase.isascii()):
            if not (found := table(form, **{slot: ".+?"}).fullmatch(phrase)):
                continue
            targets = READERS[slot](found[1]) if found.lastindex else row.targets
            if targets or not found.lastindex:
                bans = tuple(Ban(action, targets) for action in row.actions.split())
                yield Phrase(bans, phrase[: found.start(1)] if found.lastindex else "")


@cache
def _forms(row: Row, is_english: bool) -> list[tuple[str, str]]:
    """Each form with its slot. They are tried one by one, since a slot takes any words and may then be refused."""
    forms = [
        form for form in alternatives(row.english if is_english else f"{row.chinese}\n{row.english}") if form
    ]
    slotted = [(form, slot[1]) for form in forms if (slot := _SLOT.search(form))]
    plain = "|".join(form for form in forms if not _SLOT.search(form))
    return [(plain, "path")] * bool(plain) + slotted
