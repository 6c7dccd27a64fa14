"""Cuts a statement into sentences and clauses."""

import re
from itertools import pairwise

from ledger.guards.patterns import any_of, table
from ledger.guards.spelling import respelt

MAX_STATEMENT = 600

_HAN = "\u4e00-\u9fff"
_MARKS = str.maketrans(
    {"’": "'", "，": ", ", "；": "; ", "。": ". ", "：": ": ", "！": "! ", "？": "? ", "（": " (", "）": ") "}
)
_BOLD = re.compile(r"(?<![\w/])\*\*(?=[\w`])|(?<=[\w`.])\*\*(?![/.]\w)")
_ASIDE = re.compile(r"(?<=not|n't|ver), (?:ever\b,?|under any circumstances,|i repeat,)", re.IGNORECASE)
_EMOJI = re.compile(" ?[\u2600-\u27bf\U0001f300-\U0001faff]+")
_QUOTED = re.compile(r"`[^`]{1,200}`|\"[^\"]{1,200}\"|“[^”]{1,200}”|「[^」]{1,200}」")
_SENTENCE_END = re.compile(r"(?<![ .])(?<!e\.g)[.!?]+ ")
_NEW_CLAUSE = any_of(r"""
    (please )?(don'?t|do not|never|no|only|ask|always|leave|stay|keep|just|it|they|that|those|we|i|you|use
    …|make sure|add|avoid)\b
""")
# A comma between short items that "or" or "and" closes is a list's, and ends no clause.
_IN_A_LIST = any_of(rf"""
    (?!{_NEW_CLAUSE})(([^\s,]+ ){{0,3}}[^\s,]+,? (or|nor|and) |([^\s,]+ ){{0,2}}[^\s,]+, (\S+ ){{0,8}}(or|nor|and) |
    …(or|nor|and) |\S*[./]\w\S*(,|\.?$)|\S+/(,|\.?$))
""")
_BREAKS = rf"""
    [;!?] ?|(?<! )\.+( |$)|(?<= \.)\.( |$)|: | [-–]{{1,2}} | ?—+ ?| ?\(|\) ?
    ,? (because|cause|otherwise|since(?= (it|they|that|those|the|we|i|you)\b)
    …|as(?! (is|it|they|read|root|off|frozen))|so|but(?= \w+ )|
    …(and )?then)[ ]
    (?<=[a-z])(?<!unless)(?<!until)(?<!till)(?<!if)(?<!when)(?<!before)(?<!after)(?<!once)(?<!that)(?<!what)(?<!and)[ ]
    …(?=i'?ll |i will |i (want|need|wanna) to |(just|only) (tell|explain|review|look|show|draft))
    ,? (and|but) (?={_NEW_CLAUSE}|(commit|push) (it|this|that))|, (?!{_IN_A_LIST})|,(?=[{_HAN}])|(?<=[{_HAN}]),
    (?<=[{_HAN}])(?<![改动碰删除行用要别]) (?=[{_HAN}])
    [ ](?=不要|别|禁止|只[能改准许]|不[许准])(?![{_HAN}]{{2,5}}([,.;!]|$))
    (?<=..)(?<!不[要许准].)(?=也不[要能许准]|也别)|(?<=.)(?=但是?(不要|别|不能|不许)|然后)
"""
_SPACE_BY_HAN = re.compile(f"(?<=[{_HAN}、]) | (?=[{_HAN}、])")


def tidied(statement: str) -> str:
    """On one line, with ASCII marks. Nothing is left of one that is too long to be a single rule."""
    if len(statement) > MAX_STATEMENT:
        return ""
    plain = _ASIDE.sub("", _BOLD.sub("", statement.translate(_MARKS)))
    return " ".join(respelt(_EMOJI.sub(", ", plain)).replace("\n", "; ").split())


def unquoted(text: str) -> str:
    """The same length, with nothing to be read inside quotes."""
    return _QUOTED.sub(lambda found: "_" * len(found[0]), text)


def sentences(text: str) -> list[str]:
    ends = [0, *(found.end() for found in _SENTENCE_END.finditer(unquoted(text))), len(text)]
    return [sentence for start, end in pairwise(ends) if (sentence := text[start:end].strip())]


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
