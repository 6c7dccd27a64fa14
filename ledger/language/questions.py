"""Short answers, and the question that gives them their meaning."""

import re

from ledger.language.cutting.pastes import BULLET
from ledger.language.cutting.sentences import sentences
from ledger.text import shortened

MAX_QUESTION_CHARS = 300
_TAIL = 4_000
_MAX_OPTIONS = 12
_MAX_ANSWER_CHARS = 80
_SHORT_REPLY = 60

_AGREES = (
    r"y(?:es|eah|ep|up|a)?|n(?:o|ope|ah)?|ok(?:ay)?|sure|correct|right|exactly|agreed|approved|confirmed|fine"
    r"|absolutely|definitely|of course|please do|do (?:it|that)|go (?:ahead|for it)|sounds (?:good"
    r"|right|fine)"
    r"|(?:that|either)(?:['’]s| is)? (?:works|fine|right|good)|please don['’]?t|(?:better|rather) not|not yet"
    r"|s[ií]m?|vale|claro|oui|non|d'accord|ja|nein|não|да|нет|はい|いいえ|네|아니요|👍|👌|✅"
    r"|(?:好|是|对|行|嗯{1,3}|可以|要|不要|不用|不是|不行|不|同意|确认|没问题|没错|就这样|就这么办"
    r"|都行|都要|都不要)[的吧啊呀了滴]?"
)
_CHOOSES = (
    r"(?:(?:let['’]?s |i['’]ll |i['’]d |i )?(?:go with|go for|take|pick|prefer|choose|use|do) )?"
    r"(?:(?:the )?(?:first|second|third|fourth|last|former|latter|1st|2nd|3rd|other)(?: (?:one"
    r"|option|approach|way))?"
    r"|the \w{1,16} one|(?:option |plan |number |#)?(?:\d{1,2}|[a-e])(?: and (?:\d|[a-e]))?|both"
    r"|neither|either"
    r"|(?:that|this) one|(?:all|both|none) of (?:them|those|the above))"
    r"|(?:那?就|我?选|用|按|要){0,2} ?(?:第[一二三四五\d][个种条项]?(?:方案)?|(?:方案"
    r"|选项)? ?[一二三a-e\d]|前者|后者"
    r"|[这那]个|[前后]面?[那一][个种]|最后[那一]个)[吧来]?"
)
_ANSWER = re.compile(
    rf"(?:{_AGREES}|{_CHOOSES})(?: (?:please|pls|thanks|then|is fine|works))?(?:\s?[,，.。!！、—]|\s-\s|$)"
    r"|(?:yes|yeah|yep|nope|好的|是的|对的)\s",
    re.I,
)
_INVITES = re.compile(
    r"\b(?:let me know (?:which|whether|what|how)|tell me (?:which|whether)|please (?:confirm|choose|pick))\b"
    r"|请(?:确认|选择|告诉我)|[吗呢][。]?$",
    re.I,
)
_OPTION = re.compile(r"\*{0,2}(?:\(?[A-E][.):、]|(?:Option|方案|选项) ?\w)")


def is_answer(text: str) -> bool:
    """Whether a text opens with a yes, a no or a choice, with at most a few words more in that sentence."""
    line = text[: 2 * _MAX_ANSWER_CHARS].strip().partition("\n")[0]
    if BULLET.match(line):
        return False
    opening = line[slice(*next(sentences(line, 0, len(line)), (0, 0)))]
    short = len(opening) <= _MAX_ANSWER_CHARS and not opening.endswith(("?", "？"))
    return short and _ANSWER.match(opening) is not None


def question_for(text: str, question: str) -> str:
    """The agent's question, if the turn that follows it may make no sense without it."""
    return question if question and (len(text) <= _SHORT_REPLY or is_answer(text)) else ""


def closing_question(reply: str) -> str:
    """The question that an assistant's reply ends on, with its options, or "" if it ends otherwise."""
    lines = [line.strip() for line in reply[-_TAIL:].splitlines() if line.strip()]
    # One short remark may follow the question: "I'd suggest the first."
    for end in (len(lines), len(lines) - 1):
        if end > 0 and (question := _ending(lines[:end])):
            return question
        if not lines or len(lines[-1]) > 120 or lines[-1].startswith("```") or _is_option(lines[-1]):
            break
    return ""


def _ending(lines: list[str]) -> str:
    lines, below = _split_options(lines)
    if question := _question(lines[-1] if lines else ""):
        return _fitted([question, *below] if below else [*_split_options(lines[:-1])[1], question], question)
    return _fitted(below, "") if below and _question(below[-1]) else ""


def _is_option(line: str) -> bool:
    return bool(BULLET.match(line) or _OPTION.match(line))


def _split_options(lines: list[str]) -> tuple[list[str], list[str]]:
    first = len(lines)
    while first and _is_option(lines[first - 1]):
        first -= 1
    return lines[:first], lines[first:][:_MAX_OPTIONS]


def _question(line: str) -> str:
    """The questions at the end of a line. A bare "Which one?" brings the sentence before it."""
    # This runs on every reply, and few of them ask anything.
    if not any(sign in line for sign in "?？吗呢") and not _may_invite(line.lower()):
        return ""
    spans = list(sentences(line, 0, len(line)))
    asks = [_asks(line[start:end]) for start, end in spans]
    last = next((number for number in range(len(spans))[:-3:-1] if asks[number]), None)
    if last is None:
        return ""
    first = last
    while first and (asks[first - 1] or spans[last][1] - spans[first][0] < 32):
        first -= 1
    return line[spans[first][0] : spans[last][1]]


def _may_invite(line: str) -> bool:
    return any(words in line for words in ("let me know", "tell me", "please", "请"))


def _asks(sentence: str) -> bool:
    return sentence.rstrip("*_)）").endswith(("?", "？")) or _INVITES.search(sentence) is not None


def _fitted(lines: list[str], question: str) -> str:
    """Shorten every option alike, since the answer may be any of them."""
    if len(whole := "\n".join(lines)) <= MAX_QUESTION_CHARS:
        return whole
    options = len(lines) - bool(question)
    room = MAX_QUESTION_CHARS // 2 if options else MAX_QUESTION_CHARS
    asked = question if len(question) <= room else "…" + question[1 - room :]
    share = (MAX_QUESTION_CHARS - len(asked)) // max(options, 1) - 1
    return "\n".join(asked if line == question else shortened(line, share) for line in lines)
