"""Words that show the shape of a sentence. They guide the cutting; they never name a rule."""

import re

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"

_DIRECTIVE = (
    r"(?:never|always|do not|don['’]?t|make sure|be sure|ensure|remember|avoid|only|keep|use|stick to"
    r"|leave|ask|stay|under no|from now on|going forward|please|finish only|(?:you|we) (?:must|should|may"
    r"|can['’]?t|cannot)|nunca|siempre|jamais|toujours|niemals|никогда|всегда)\b"
    r"|不要|别|千万|禁止|严禁|不许|不准|不得|不能|必须|务必|一定要|一律|记住|记得|只能|只许|以后"
    r"|今后|始终|永远|请"
)
DIRECTIVE = re.compile(_DIRECTIVE, re.I)
"""Matched at the start of a clause: it tells someone what to do."""

BINDING = re.compile(
    r"(?=[nadmfo不千禁严必务一记只别])(?:(?<![^\s(*])(?:never|always|do not|don['’]?t|make sure"
    r"|from now on|must|finish only|off[- ]limits)\b"
    r"|不要|千万|禁止|严禁|不许|不准|不得|必须|务必|一定要|一律|记住|只能|别动|别改|别碰)",
    re.I,
)
"""Searched for in text too long to read in full."""

OPENER = re.compile(r"(?=[NADMF])(?<=\s)(?:Never|Always|Do not|Do NOT|Don['’]t|Make sure|Finish only) ")
"""The capital letter marks a new sentence, even with no full stop before it."""

NEGATION = re.compile(
    r"\b(?:no|not|never|nor|neither|none|nothing|avoid|without|stop|cannot|dont|cant|forbid\w{0,3}|refrain"
    r"|nunca|não|jamais|pas|nie|niemals|nicht|kein\w{0,2}|не|никогда)\b|n['’]t\b"
    r"|不要|不许|不准|不得|不能|不可|不用|禁止|严禁|避免|(?<![特分区级类识性个差告])别|勿",
    re.I,
)

_CONDITION = (
    r"(?:if|unless|when|whenever|wherever|while|until|till|once|before|after|as long as|so long as"
    r"|provided|providing|assuming|in case|si|cuando|salvo|sauf|quand|wenn|falls|außer|quando|если|когда)\b"
    r"|如果|假如|要是|倘若|若|万一|一旦|只要|只有|除非|除了|凡是|每当|每次|无论|不管|即使|哪怕|前提|もし"
)
_FILLER = (
    r"(?:(?:and|but|also|so|oh|ok|okay|btw|please|then|now|only|even|just|另外|还有|但是|不过|但"
    r"|对了)[ ,，]{0,2}){0,3}"
)

OPENS_CONDITION = re.compile(
    rf"{_FILLER}(?:{_CONDITION}|(?:for|in|on|at|during|inside|within|outside|under|except|apart from"
    r"|other than|given|where|every time|each time|any ?time)\b|在|对于|关于|至于|遇到|涉及|当)",
    re.I,
)
"""A clause that opens like this governs the rest of its sentence."""

ENDS_CONDITION = re.compile(
    r"(?:的话|时候|时|之前|以前|前|之后|以后|后|情况下|以外|之外|期间|たら|なら|れば|場合は?|면)$"
)

EXCEPTION = re.compile(
    r"(?:(?:but|and) )?(?:unless|except|excepting|otherwise|or else|only (?:if|when|after|once)|not even"
    r"|apart from|other than|as long as|provided|until|even (?:if|when|then)|the (?:only|one) exception"
    r"|exception|if (?:so|not)|in (?:that|which) case|not before)\b|除非|除了|否则|不然|前提是|哪怕"
    r"|唯一的?例外|ただし",
    re.I,
)
"""A sentence that opens like this belongs to the one before it."""

DEPENDS = re.compile(
    rf"{EXCEPTION.pattern}|(?:(?:but|and) )?(?:only )?(?:{_CONDITION})"
    r"|(?:or|nor|not|and not|but not|because|since|just not|so|which|who|that|where|whose|rather"
    r"|instead|though|although"
    r"|however|then|and then|including|especially|like|such as|e\.g|i\.e|even|with|without|at least"
    r"|at most)\b"
    r"|(?:and )?(?:never|only|just|always) (?:in|on|for|at|during|with|to|from|after|before)\b"
    r"|或者|或|而不是|而是|因为|所以|就|才|再(?!也)|都|也|则|那就|包括|比如|例如|尤其|以免|免得"
    r"|省得|[^，,]{1,20}除外",
    re.I,
)
"""A clause that opens like this leans on the one before it."""

TRAILING_CONDITION = re.compile(rf"[,，.。;；] ?(?:{EXCEPTION.pattern}|{_CONDITION})[^,，]{{0,200}}$", re.I)
"""A condition set off at the end of a sentence may govern every clause before it."""

CONTRAST = re.compile(r"(?:but|yet|pero|mais|aber|mas|но)\b|但|不过|可是", re.I)

POINTS_BACK = re.compile(
    rf"{_FILLER}(?:(?:[\w'’]{{1,12}} ){{0,4}}(?:it|them|those|they|there|that one)\b|(?:that"
    rf"|this)(?:['’]s| is)\b"
    r"|.{0,8}(?:它|那边|那里))",
    re.I,
)
