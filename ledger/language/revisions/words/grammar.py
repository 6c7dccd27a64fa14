"""Phrases that show the shape of a clause: where it ends, what it forbids or demands, how it bounds a sum."""

import re

from ledger.language.phrases import phrases

LEAD_IN = re.compile(
    r"(?:(?:and|but|now|actually|oh|ok),? )?(?:for|in|on|as for|about|regarding|re) (?!second|the future)"
    r"[^,:]{1,40}$|(?:关于|至于|对于)[^,:]{1,20}$"
)
CONDITION = phrases(
    "if|when|whenever|unless|before|after|while|until",
    "如果|要是|除非|凡是|[^,]{1,16}(?:的话|的时候|[^小超]时|[^提]前)$",
)
TAIL = phrases(
    r"not(?! to)|rather than|instead of|except|unless|i\.e|e\.g|including", "而不是|除非|除了|包括"
)
OWN_CLAUSE = phrases(
    r"""
    is|are|was|were|has|have|must|should|can|can't|cannot|may|will|won't|needs?|don't|dont|do|never|always|no
    only|nothing|^(?:i|im|we|you|it|that|they|he|she|let's|please|just|from now on)
    [a-z]{1,20}'(?:s|re|ll|ve|m)
    ^(?:use|keep|make|write|run|ask|add|put|send|avoid|stay|stick|leave|book|cite|reply|answer|go|switch)
    ^(?:give|include|check|tell|show|call|set|limit|prefer|skip|fix|update|create|find|open|push)|stays?|goes
    applies|max|under|at most|at least|budget|deadline
    """,
    "^[^、]{0,40}[\u4e00-\u9fff]",
)
REASON = phrases("because|since|as|now that", "因为|免得|以免")
NO_SUBJECT = phrases(
    r"""
    [a-z]{1,20} says|i asked|passe à|tops$|leave (?:them|those|it) (?:out|off)|fair game|away(?=\W?$)|que sean?
    push(?:ed)?(?= (?:back|out) |(?: it| that) (?:back|out))|(?<=got )pushed|(?<=been )pushed|open to|get rid of
    à la place|lieber(?: bis)?|(?:súbe|bája)l[oa]|belongs?|it is$|^(?:eh|meh|um|uh|ah|whoops)
    on the (?:table|menu)(?= now| again|\W?$)
    (?:migrating|standardi[sz]ing) (?:to|on)|geh auf|hoch(?=\W?$)|monte à|por favor
    leave(?= .{1,40} (?:alone|untouched))|to play with|across the board|(?:pro|par|por) (?:nacht|nuit|noche)
    ^(?:the )?[a-z]{1,20}(?=(?: has| have| just)? (?:dropped|lifted|scrapped|waived) the)
    """,
    "改(?=[坐住发叫订买选走按周])|全(?=[换改])|做到|文中|的话|^[^,之前刚才我]{2,5}(?:说(?![的明])|通知)",
)
# A number after one of these says which, not how many.
LABEL = re.compile(
    r"(?:\b(?:slide|page|line|step|day|section|chapter|figure|table|row|item|reviewer|room|gate|floor) |第)$"
)
# The lexicon drops these as filler ("the tests folder"), but at the head of a clause they are its subject.
CONTAINER = re.compile(r"(?:(?:and|the|keep|all) ){0,3}(?:file|folder|director)|(?:以后)?(?:文件|目录)")
MOVED = re.compile(r"(?<=move )\S{1,16} (?:in)?to [a-z]")
ASIDE = phrases("until|while|unless|without|before|that|which", "[,(]")
PLACE = re.compile("[^,]{2,6}[里中](?=不|别|禁止)")
GERUND = re.compile("[a-z]{2,20}ing is ")
IDENTIFIER = re.compile(r"[`/_#@]|\w\.\w")
LIST = phrases(
    "(?:and|or)(?! (?:up|above|over|under|below|more|less|fewer|higher|better)$)|nor|y|und|oder|et|ou|и|или",
    "[、和或及]|, ",
)
# A wish, where "it is 5" may be a mere fact.
WISHES = phrases(
    "please|must(?! be)|should|needs? to|ha(?:s|ve) to|(?:i|we) (?:want|need)|^(?:use|put|keep|set|store|make|run it)"
)
ITS = phrases("it's|it is|that's|it has to|make it")
NAMES_A_BAN = phrases("no-[a-z]{1,20}|avoiding", "不[^用再算作要限管设适]")
NAMES_AN_ONLY = phrases("only", "只")
FILLER = phrases(
    """
    ok|okay|fine|please|so|then|it's|that's|it is|we're on|is|now|use|say|under|max|about|more like|final|only
    we're|we are|i'm an?|tops|at most|just|every|(?:i|we) (?:want|need)
    actually|no|sorry|mejor|son|теперь
    """,
    "现在|保留|最多|以内|[吧是就那用点要]",
)
REDO = phrases("make it|(?:make|do|put|redo|write) (?:this|these|those|them)|(?:do|put|write) (?:it|that)")
SETTLES = re.compile("[改换][成为用叫]|[用写叫按]|发给|放在|存到")
USES = phrases("use", "用")
UNIVERSAL = phrases(r"every\w{0,5}|any\w{0,5}|all|each", "任何|所有|每|都")
PRONOUN = phrases("it|them|that|those|him|her", "它")
TASK = phrases(
    r"""
    ^(?:(?:ok|okay|now|next|and|then|also|please|actually|can you) ){0,3}(?:write|draft|add|create|build|find)
    ^(?:(?:ok|okay|now|next|and|then|also|please|actually) ){0,3}(?:book|show|translate|convert|explain|plan)
    ^(?:(?:ok|okay|now|next|and|then|also|please|actually) ){0,3}(?:give me|make an?|do the|take|search|fix)
    ^(?:escribe|haz|busca|explica|schreib|such|erklär|écris|cherche|corrige)
    ^(?:(?:ok|okay) )?(?:now|next|and|then|as for|on to|onto) (?:the|for|my|our|a)|^(?:the )?[a-z]{3,20}s$
    """,
    "写错|有误|^(?:再|先|然后|接着|接下来|现在|请|帮我){0,3}(?:写|做|找|订|查|画|生成|翻译|加个|建|看看)",
)

FORBIDS = phrases(
    r"""
    never|don't|dont|do not|not to|must not|mustn't|cannot|can't|shouldn't|should not|may not|no(?! longer)
    nothing|avoid|off[- ]limits|forbidden|banned|not allowed|hands off|stay (?:out|away)|frozen|read-only
    hold off|out of it|exclude|leave .{1,40} (?:alone|untouched|as is)
    untouched|allergic|doesn't|won't|nunca|sin|nada|nicht|keine?n?|nie
    niemals|jamais|pas|aucune?|intouchable|não|не|нельзя|без
    """,
    """
    不要|不能|不许|不准|不得|不可|不用|禁止|严禁|(?<![分特区级类识性])别(?![的人])|勿|避免|避开|过敏|ないで
    不[吃坐住去改动碰加安订喝走写看爬开]|避けて|지 ?마|지 말|금지|빼 ?줘|안 돼
    """,
)
# How the lead-in of a list forbids its items, besides the above, and how it only seems to.
HEADS_BANS = phrases(
    r"prohibited|disallowed|(?:black|block|deny)[- ]?list\w{0,2}|don'ts|hate|dislike|excluded|ruled out",
    "黑名单|禁用|忌口|不喜欢|排除",
)
INSISTS = phrases(
    r"""
    (?:never|don't|do not|not to|must not) (?:ever )?(?:break|forget|violate|ignore)|no exceptions?|no matter
    not (?:negotiable|optional)|no particular order
    """,
    "(?:不要|不能|不得|别)(?:忘|违反)",
)
POINTS_AHEAD = phrases("these|those|following|below", "以下|下列|下面|这些|如下")
DEMANDS = phrases(
    r"""
    must|always|only(?! just)|should|needs?|ha(?:s|ve) to|keep|every\w{0,5}|each|all|at most|at least|under|max
    use|prefer|stick|before|after|from now on|siempre|immer|toujours|всегда
    """,
    "必须|一定|务必|都|只|每|一律|统一|以内|用|要|이하|이내|항상",
)
ASKS = phrases("ask|asking|check with|approval|permission|by me|confirm", "问|确认|同意|批准")
RESTRAINT = phrases(
    r"avoid\w{0,3}|off[- ]limits|forbidden|banned|frozen|allergic|blocked|stay (?:away|out)",
    "避免|避开|禁止|过敏|忌",
)
CHOSEN = phrases(
    "use|using|prefer|in|with|via|as|by|on|to|of|from|usa|utilise|verwende|nutze", "[用坐住选按走给叫订成]"
)

AT_LEAST = phrases(
    "at least|minimum|min|no (?:less|fewer) than|or (?:more|higher|above)|no earlier|not before|stay above",
    "至少|最少|不少于|不低于|以上|下限|最低",
)
AT_MOST = phrases(
    """
    at most|max|maximum|under|below|no (?:more|longer|bigger|later) than|up to|within|cap|exceed|tops
    or (?:less|fewer)|(?:nothing|not|never go|can't go) (?:over|above)
    """,
    "最多|不超过|不[要能]超|以内|以下|上限|最高|封顶",
)
RATE = phrases(
    "(?:per|a|each|/) ?(?:night|day|person|head|week|month|hour|meal)", "[每一/][晚天人周月餐]|人均"
)
IN_ALL = phrases("total|overall|whole|altogether", "总|一共|整")
