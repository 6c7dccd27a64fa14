"""Phrases that show that no lasting revision is meant, however much a turn sounds like one."""

import re

from ledger.language.phrases import phrases
from ledger.language.revisions.words.cues import DROP, RULE_WORD

QUESTION = re.compile(
    r"\?\W{0,3}$|[吗呢]\W{0,3}$|^¿|要不要|是不是|是否|能不能|可不可以|为什么|为啥"
    r"|什么时候|啥时候|何时|多久|怎么|可否|能否|行不行|[ですま]{2}か\W{0,3}$|[까나]요\W{0,3}$"
    r"|^(?:(?:so|and|but|ok|hmm),? )?(?:should|shall|what(?! i )|why|how|would"
    r"|is (?:it|the|that)|do (?:you|we)"
    r"|when (?:can|will|do|is)|can (?:you|u)(?: just)? tell me|did|does|are (?:we|you)|(?:can|could) (?:we|i))\b"
)
UNREAL = phrases(
    r"""
    if(?! (?:you|it|that) (?:really )?(?:need|want|like|helps?|must|have to|prefer)| needed| necessary)|unless
    suppose|supposing|imagine|hypothetically|maybe|perhaps|might|in case|wonder(?:ing)?|whether|not sure
    thought (?:about|of) \w{1,20}ing|considered|toying with|debating
    thinking (?:about|of)|considering|tempted|wanting|someday|some day|eventually|later(?! than)|at some point
    (?:when|once|after|until|as soon as) (?:i|we|it|they|you)|^(?:when|once(?! a )|as soon as)|possibly|wish
    not yet|would have|almost|nearly|was going to|in theory|ideally|next (?:year|quarter|sprint|month|time)
    one day we|^(?:quote|explain|tell (?!me))\w{0,20}.{0,30}(?::| that| why)
    you (?:keep|seem|always|just|kept|forgot|ignored)|wenn|falls|vielleicht|quizás?|peut-être|talvez|если|^si
    can't wait|look(?:ing)? forward to|i hope|hopefully
    может быть|(?:i|we|they) (?:once |already )?(?:tried|used to)|you(?:'ve)? (?:used|wrote|put|made|went|did)
    """,
    """
    如果|假如|假设|要是|万一|(?<!需要)的话|可能|也许|或许|(?<!不用)(?<!不用再)考虑|说不定|犹豫|到时候|回头
    将来|本来想|差点|明年
    等.{1,12}再|你又|你怎么|你总是|你老是|^翻译.{0,6}:|もし|たら、|만약|[으되하]면(?= )
    """,
)
# Someone else's opinion, or words in a document.
HEARSAY = phrases(
    r"""
    (?!i |we |nobody |one )[a-z]{1,20} (?:suggest(?:s|ed)|thinks?|reckons|wrote|writes|reads|claims?|propose[sd]|argues)
    (?:asked|asking|wants|told|telling|pushing) (?:us|me) to|(?:readme|docs|the doc|comment|page|ticket|it) says
    (?:other|another|old) (?:team|project|repo|company) (?:has |have )?[a-z]{2,20}ed
    (?:tried|trying|hoping|hopes?|plans?|planning) to (?:drop|lift|scrap|remove|change|switch)
    (?!i )[a-z]{1,20}(?: is| are|'s) (?:fine|ok|okay) with
    """,
    "建议|提议|写着|有人说|觉得可以",
)
# What someone said counts as the user's own word, unless the turn goes on to object.
RELAYED = phrases("says|(?<!i )said|wants", "(?<![我前才])说(?![的过错])")
OBJECTS = phrases("but|though|however|ignore (?:him|her|them)", "但|不过|可是|别理")
DISOWNED = phrases(
    r"""
    just kidding|jk|not happening|i disagree|i (?:don't|do not) agree|i said no|i refused|don't let me
    (?:he|she|they)(?:'s|'re| is| are) wrong|but no\W{0,2}$|(?:translate|proofread|rephrase) this
    not true|under no circumstances|no way|(?:we|i) won't\W{0,2}$
    """,
    "开玩笑|我不同意|没同意|没答应|别听|我拒绝",
)
_DENIED = r"(?:\w{1,8}n't|dont|cannot|not|never|nobody|nothing|no one)(?: \w{1,12}){0,3}"
KEPT = phrases(
    rf"""
    {_DENIED} {DROP}\w{{0,4}}
    {_DENIED} (?:remov|chang|relax|loosen)\w{{1,4}}
    {_DENIED} (?:rais|switch|mov|stop|abandon|shelv|giv)\w{{0,4}}
    still (?:appl(?:y|ies)|stands?|holds?|in (?:force|effect|place)|valid|counts?|on|the same|off|banned|goes)
    still (?:forbidden|required|want|need|no|a must|matters?)
    (?:{RULE_WORD}|that|it|one) (?:stays|stands|remains|holds)|(?:doesn't|does not) mean|not saying
    (?:never|didn't) sa(?:y|id)|unchanged|as before|no change|keep (?:that|the|this) .{{0,30}}{RULE_WORD}
    keep (?:it|that)\W{{0,2}}$|sigue|bleibt|gilt weiter\w{{0,3}}|reste|no olvides|vergiss .{{0,30}}nicht
    n'oublie pas|не забудь|не забывай|не отменя\w{{1,4}}|в силе|não esqueça
    """,
    """
    (?:不要|别|不能|不许|不准|没有?|不是|不会|不可以?|并未|不)(?:要|让你|把.{1,16})?(?:取消|作废|撤|忘|去掉|放宽|放开)
    (?:不要|别|不能|不许|不准|没有?|不是|不会|不可以?|并未|不)(?:要|让你|把.{1,16})?(?:解除|忽略|改成|改为|换成)
    (?<!当我)没有?说|不是说|仍然|依然|依旧|照旧|照样|不变|还是?有效|还算数|还是得|不代表|不等于
    保留(?![\\d一两二三四五六])|留着|继续(?:有效|保持|遵守|执行)|忘れないで|そのまま
    (?:解除し|取り消さ|外さ|変え)ない|(?:취소하|해제하|잊|바꾸)지 ?(?:마|말|않)|그대로|여전히|유지
    """,
)
ADDED = phrases(
    """
    also|too$|as well|either|in addition|additionally|another|separate|separately|on top|plus|extra|también
    auch|aussi|тоже|^and(?= (?:the )?[a-z]{1,20}s )
    """,
    "(?<!再)也(?!行|可以|没问题|太)|另外|此外|还要|再加|另一|额外|同时|同样|单独",
)

_OCCASION = (
    "(?:one|time|night|evening|day|meal|dinner|lunch|leg|commit|push|hotfix|fix|deploy|release|run|install"
    "|email|message|reply|answer|question|call|booking|pr|file|ticket|post|draft|change|merge|order|flight|case)"
)
ONCE = phrases(
    r"""
    (?:just|only|for) this once|this once(?! (?!but|and|only|please|you can|then)[a-z])|just (?:the )?once
    just this next one|(?:just|only) this time|this time only|this one time
    one time only|as a one[- ]off|one[- ](?:time|off) (?:exception|thing|pass|permission|only)
    (?:make|making|as) an exception|one[- ]off$|solo (?:por )?esta vez|por esta vez|ausnahmsweise
    nur dieses mal|nur diesmal|exceptionnellement|juste cette fois|pour cette fois|só desta vez|só dessa vez
    you (?:can|may) [a-z]{1,20}(?: it| them)? once(?= to |\W?$)
    (?:today|tonight|tomorrow|this(?: \w{1,12})?|it|that)(?: is|'s) (?:just |only )?an exception
    (?:is|it's|that's|just|only) a one[- ](?:off|time)(?= for | so | and | because |\W{0,3}$|[,;:.])
    ^one[- ](?:off|time)(?= for |[,;:.])|(?:algo|caso) puntual|einmalige (?:sache|ausnahme)
    solo por hoy|nur heute|juste pour (?:aujourd'hui|ce soir)|one[- ]time deal|special case
    только (?:в )?этот раз|в виде исключения
    """,
    """
    就这一?[次回]|仅此一次|仅限[这本]一?次|只限[这本]一?次|只此一次|破个?例|破一次例|下不为例|[这本]一?次例外
    允许你[^每天周月,]{1,6}一次|特批|[这今明][^,]{1,3}(?:特殊|例外),|算个?例外|今回だけ|今回に限り|今日だけ
    이번(?: 한 ?번)?만|오늘만
    """,
)
# The turn is about a passing state of things, whichever of its sentences says so.
TEMPORARY = phrases(
    r"""
    temporar(?:y|ily)|(?:not|nothing|isn't) permanent|short[- ]term|throwaway|stopgap
    one[- ](?:off|time)(?! (?:script|job|task|payment|fee|code|password|migration))|not a (?:rule change|new rule)
    then (?:revert|undo)|(?:go|switch) back to \S{1,20} (?:on|after|tomorrow|next)
    until (?:the|this|it|i|we)|during th(?:e|is)
    (?:an|quick|little) experiment|(?:just|only) (?:an? (?:\w{1,12} )?(?:test|trial|demo|check|run)|testing|trying)
    for (?:the moment|the time being|now|today|tonight|tomorrow|a (?:bit|while|moment|minute|sec|second|day))
    for (?:the|this|a|my|our|\w{1,12}'s) (?:\w{1,12} )?(?:demo|experiment|trial|rehearsal|screenshot|occasion)
    (?:just|only) (?:for (?:th(?:is|at|e)|\w{1,12}'s)|this|during|while|until)(?! (?:project|repo|session|chat))
    (?:today|tonight|tomorrow|(?:this|that) (?!project|repo)\w{1,12}) only|(?:just|only) (?:today|tonight|tomorrow)
    (?:today|tonight|tomorrow|this \w{1,12})(?: is|'s) (?:special|different)|this time|while (?:i|we)
    back to (?:normal|usual)|(?:switch|change|put|go|set|swap)(?: it| them)? back (?:after\w{0,5}|later|tomorrow|when)
    (?:i|we)'ll (?:revert|undo|\w{1,8}(?: it)? back)|temporal(?:mente)?|por ahora|vorübergehend|testweise|nur für
    temporaire(?:ment)?|provisoire(?:ment)?|por enquanto|временно|разово
    """,
    "临时|暂时|一次性|[这本]一?次(?:是|只)|试一下|再[改换]回|一時的|임시",
)
OCCASION = phrases(
    rf"""
    this time|for now|for today|(?<!as of )(?<!from )(?<!starting )today|tonight|temporarily
    (?:for|on) (?:this|that)(?: one)? {_OCCASION}
    (?:for|on) (?:this|that) one|that (?:night|day|evening)|this {_OCCASION} only
    (?:just|only) (?:for )?(?:this|that|the next)|for once|on this occasion|this (?:round|batch|weekend)
    this one (?:without|straight|directly|can|you can)|for the next one
    just this one|for (?:the|this|that)(?: \w{{1,12}})? {_OCCASION} only|esta vez|diesmal|cette fois
    desta vez|в этот раз
    """,
    "[这本]一?[次回]|今[天晚]|暂时|临时|[这那]一?[顿晚天单趟]|就这周|这[个道]问?题|这一[条封版轮]|今回|이번엔",
)
LOCAL = phrases(
    r"""
    (?<!from )(?<!nobody )here|there$|this one
    (?:for|in|on) (?:this|that) (?!project|repo|trip|session|chat|whole|entire|from)\w{1,20}|(?<!from )right now
    """,
    "这里|这一?[段封篇处句页张]",
)
EXCEPTION = phrases(
    r"""
    except|exception|exempt|apart from|other than|aside from|(?:doesn't|does not|don't) count|though
    (?:doesn't|does not|don't) apply (?:to|in|for|when)|excepto|außer|sauf|кроме
    """,
    "(?<![解删去排])除了|例外|除外|不受.{0,8}限|不适用于|不在此|(?<!说的)不算(?![数了])",
)
# After a permission for once: things go on as they were.
RESUMES = phrases(
    "back to|as (?:usual|before|normal)|still (?:appl(?:y|ies)|stands?|holds?)|(?:stays|stands|applies again)$",
    "照旧|照常|恢复|不变|还是按|仍然有效|老规矩",
)
LASTING = phrases(
    r"""
    always|never|(?<!for )now\W{0,2}$|from now on|going forward|otherwise|afterwards?|in (?:the )?future
    normally|usually|every|next time|everything else|the rest|whole
    (?:not|don't|no)(?: \w{1,12}){0,2} (?:exceptions?|this once)
    """,
    "以后|今后|之后|往后|下次|平时|其他|其余|每次|一律|永远|始终|不.{0,3}破例|别破例",
)
