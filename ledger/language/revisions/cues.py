"""The phrases that mark a revision, and those that show there is none.

All are matched against folded, lower-case text. Every gap is bounded, so matching takes linear time.
"""

import re


def _any(spaced: str, unspaced: str = "(?!)") -> re.Pattern[str]:
    """Alternatives, one or more a line: whole words first, then text that needs no word boundary."""
    words, runs = (
        "|".join(line.strip() for line in part.strip().splitlines()) for part in (spaced, unspaced)
    )
    return re.compile(rf"(?<![a-z])(?:{words})(?![a-z])|{runs}")


_RULE = r"(?:rule|restriction|requirement|constraint|instruction|limit|cap|ban|policy|guideline|preference|freeze)s?"
_DROP = (
    r"(?:forget|scratch|scrap|drop|ignore|disregard|cancel|lift|withdraw|retract|revoke|rescind|waive|ditch)"
)

# The shape of a clause.
LEAD_IN = re.compile(
    r"(?:(?:and|but|now|actually|oh),? )?(?:for|in|on|as for|about|regarding|re) [^,:]{1,40}$|(?:关于|至于|对于)[^,:]{1,20}$"
)
CONDITION = _any(
    "if|when|whenever|unless|before|after|while|until",
    "如果|要是|除非|凡是|[^,]{1,16}(?:的话|的时候|[^小超]时|之前|[^提]前)$",
)
TAIL = _any(
    r"not|rather than|instead of|except|unless|only (?:in|for|if|when)|i\.e|e\.g|including",
    "而不是|不是|除非|除了|包括",
)
OWN_CLAUSE = _any(
    r"""
    is|are|was|were|has|have|must|should|can|can't|cannot|may|will|won't|needs?|don't|do|never|always|no|only
    ^(?:i|we|you|it|that|they|he|she|let's|please|just|from now on)|\w+'(?:s|re|ll|ve|m)
    ^(?:use|keep|make|write|run|ask|add|put|send|avoid|stay|stick|leave|book|cite|reply|answer|go|switch|change|forget)
    ^(?:drop|scrap|stop|give|include|check|tell|show|call|set|limit|prefer|skip|fix|update|create|find|feel|open|push)
    stays?|goes|applies|max|under|at most|at least|budget|deadline
    """,
    f"^[^、]{{0,40}}[{chr(0x4E00)}-{chr(0x9FFF)}]",
)
INTERJECTION = _any(
    "actually|ok|okay|oh|sorry|wait|hmm|well|no|also|now|correction|update|from now on|going forward"
)
IDENTIFIER = re.compile(r"[`/_#@]|\w\.\w")
LIST = _any("and|or|nor|y|und|oder|et|ou", "[、和或及]|, ")
FORBIDS = _any(
    r"""
    never|don't|dont|do not|not to|must not|mustn't|cannot|can't|shouldn't|should not|may not|no|nothing|avoid|without
    off[- ]limits|forbidden|banned|not allowed|hands off|stay (?:out|away)|leave .{1,40} (?:alone|untouched|as is)
    frozen|read-only|untouched|allergic|doesn't|won't|nunca|nicht|keine?n?|nie|niemals|jamais|pas|não
    """,
    "不要|不能|不许|不准|不得|不可|不用|禁止|严禁|(?<![分特区级类识性])别|勿|避免|避开|不[吃坐住去改动碰加用安订喝走]|过敏|ないで|禁止",
)

# No revision is meant.
QUESTION = re.compile(
    r"\?\W{0,3}$|[吗呢么]\W{0,3}$|^¿|^(?:should|shall|what|why|how|would it|is it|is the|do you|did|does|are we)\b|要不要|是不是|是否|能不能|可不可以"
)
UNREAL = _any(
    r"""
    if|unless|suppose|supposing|imagine|hypothetically|maybe|perhaps|might|in case|wonder(?:ing)?|whether|not sure
    thinking (?:about|of)|considering|tempted|someday|some day|eventually|later|at some point|probably|possibly|wish
    (?:when|once|after|until|as soon as) (?:i|we|the|it|they|you)|would have|almost|was going to|in theory|ideally
    (?:he|she|they|someone|(?!i |we |you )\w+) (?:says?|said|suggest(?:s|ed)|thinks?|wrote|writes|reads|claims?|propose[sd]|wants (?:us|me|to)|asked (?:us|me|to))
    si|wenn|falls|vielleicht|quizás?|peut-être|talvez
    """,
    "如果|假如|假设|要是|万一|的话|可能|也许|或许|考虑|说不定|犹豫|到时候|回头|将来|建议|提议|写着|有人说|[他她]们?说|同事说|等.{1,12}再|もし",
)
KEPT = _any(
    rf"""
    (?:don't|dont|do not|never|not|didn't|haven't|won't|isn't|not to|no one|nobody|can't|shouldn't)(?: \w+){{0,3}} (?:{_DROP}|remov|chang|relax|loosen|rais|switch|replac|lift|mov)\w{{0,4}}
    still (?:appl(?:y|ies)|stands?|holds?|in (?:force|effect|place)|valid|counts?|on|the same|off|banned|forbidden|required)
    {_RULE} (?:stays|stands|remains|holds)|(?:doesn't|does not) mean|not saying|unchanged|as before|as is|no change|keep (?:that|the|this) .{{0,30}}{_RULE}
    sigue|bleibt|gilt weiter\w*|reste|no olvides|vergiss nicht|n'oublie pas
    """,
    r"""
    (?:不要|别|不能|不许|不准|没有?|不是|不会|不可以?|并未|不)(?:说|要|让你|把.{1,16})?(?:取消|作废|撤|忘|去掉|放宽|放开|解除|忽略|改成|改为|换成|删掉)
    仍然|依然|依旧|照旧|照样|不变|还是有效|还有效|继续(?:有效|保持|遵守|执行)|不代表|不等于|保留
    """,
)
ADDED = _any(
    "also|too|as well|either|in addition|additionally|another|separate|separately|on top|plus|extra|second(?! thought)|también|auch|aussi",
    "(?<!再)也|另外|此外|还要|再加|另一|额外|同时|同样|单独",
)

# A permission for this once, and what shows that a statement holds more than that.
ONCE = _any(
    r"""
    (?:just |for )?this once|just once|(?:just|only) this time|this time only|this one time|one[- ](?:time|off) (?:exception|thing|pass|permission|only)
    as a one[- ]off|(?:just|only) for (?:this|that)(?: one)?|for this one|this \w+ only|(?:make|as) an exception
    solo (?:por )?esta vez|por esta vez|ausnahmsweise|nur dieses mal|nur diesmal|exceptionnellement|juste cette fois|só desta vez
    """,
    "就这一?[次回]|仅此一次|仅限[这本]一?次|只限[这本]一?次|只此一次|破例|破个例|破一次例|下不为例|[这本]一?次例外|这一[次回]|今回だけ|今回に限り",
)
THIS_TIME = _any(
    "this time|for now|for today|today only|tonight|temporarily|esta vez|diesmal|cette fois",
    "这次|本次|这回|今天|暂时|临时|今回",
)
PERMITS = _any(
    r"""
    you(?: \w+)? (?:can|may)|we can|you're (?:free|allowed|welcome|ok|okay|clear)|you are (?:free|allowed|welcome)|feel free|go ahead
    (?:is|are|'s|'re)(?: \w+)? (?:fine|ok|okay|allowed|permitted|fair game|acceptable|welcome|alright|open)|it's (?:fine|ok|okay)|can (?:now|be)
    i'm (?:fine|ok|okay|happy)|don't mind|can \w+ .{0,30}again|puedes|darfst|kannst|tu peux|pode
    """,
    "(?<!不)可以|(?<!不)允许|随便|没问题|没关系|放心|(?<![不可功性])能.{1,12}了|てもいい|ても良い",
)
LASTING = _any(
    r"""
    always|never|from now on|going forward|otherwise|afterwards?|after (?:that|this)|in (?:the )?future|normally|usually|every
    next time|still|everything else|the rest|back to
    """,
    "以后|今后|之后|往后|下次|平时|其他|其余|每次|一律|永远|仍然|照旧|始终",
)
LOCAL = _any(
    r"here|(?:for|in|on) (?:this|that) (?!project|repo|trip|session|conversation|chat)\w+|this one",
    "这里|这[一]?[段封篇处句页张]",
)
EXCEPTION = _any(
    "except|exception|exempt|apart from|other than|aside from|(?:doesn't|does not|don't) apply (?:to|in|for|when)|excepto|außer|sauf",
    "除了|例外|除外|不受.{0,8}限|不适用于|不在此",
)

# A rule is taken back.
WITHDRAWN = _any(
    rf"""
    (?:{_DROP}|dropping|lifting|scrapping|withdrawing|cancell?ing|never ?mind|take back|taking back|remove (?:my|that)|get rid of)(?: \S+){{0,8}} {_RULE}
    (?:{_DROP}|never ?mind|take back|taking back)(?: \S+){{0,2}} (?:what i (?:said|told|asked|wrote)|my (?:earlier|previous|last|request|note|comment)|that i (?:said|asked))
    {_DROP} the(?: \S+){{1,5}} thing|no longer (?:appl(?:y|ies)|holds?|stands?|matters?|in (?:force|effect))
    (?:doesn't|does not|don't) (?:apply|matter|hold) any ?(?:more|longer)
    {_RULE}(?: \S+){{0,6}} (?:lifted|gone|dropped|cancell?ed|void|over|withdrawn|revoked|obsolete|scrapped|removed|waived|off|can go)$
    {_RULE} (?:is|are|has been|have been|was) (?:now )?(?:lifted|gone|dropped|cancell?ed|void|over|withdrawn|revoked|waived)
    no (?:more |longer an? )(?:\S+ ){{0,3}}{_RULE}|no (?:\S+ ){{0,3}}{_RULE} (?:any ?more|now)
    olvida (?:lo|la regla|el límite)|vergiss (?:die|das|was)|oublie (?:la règle|ce que|la limite)|esquece (?:a regra|o que)|gilt nicht mehr|ya no aplica
    """,
    r"""
    作废|不算数|不作数|不再适用|不再有效|当我没说|收回|不用(?:再)?(?:管|遵守)|撤回|取り消|撤回
    (?:取消|撤销|解除|去掉|放开|忽略|忘掉|忘了|别管).{0,24}(?:规则|规定|规矩|要求|限制|约束|禁令|上限|那条|说的)
    (?:规则|规定|规矩|要求|限制|约束|禁令|上限|那条|这条|说的).{0,24}(?:取消|撤销|解除|去掉|放开|忘掉|忘了吧|不要了|不用了|算了|没了)
    不限.{0,6}了|不设.{0,4}限|没有.{0,6}限制了
    """,
)
FORGOTTEN = _any("^(?:(?:actually|ok|oh|just|please|so|you can),? ){0,3}(?:forget|never ?mind|scratch|scrap)")
RELEASED = _any(
    r"""
    no longer|(?:don't|do not|doesn't|does not|not|no|needn't|isn't|aren't) .{0,70}any ?(?:more|longer)|^(?:(?:please|you can|just|actually,?) )?stop \w+ing|can stop
    no more|(?:don't|do not|no) (?:need|have) .{0,60}(?:after all|now|from now on)|ya no|nicht mehr|plus besoin|não precisa mais
    """,
    "(?:不用|不必|不需要|无需|没必要).{0,30}了|不再|(?:不用|不必|无需|不需要)再|(?:不要|别)再?.{1,24}了|以后(?:就|都)?(?:不用|不必)|なくていい|もう.{1,16}不要",
)
NOW = _any(
    "now|again|after all|from (?:now|here)|going forward|any ?more|ahora|ya|jetzt|wieder|ab sofort|maintenant|désormais|agora",
    "现在|以后|今后|往后|了$|もう",
)
THAT = _any(
    rf"(?:{_DROP}|never ?mind|undo|strike) (?:that|this|my last|the last|what i just said)(?: last)?(?: {_RULE}| one| message)?$|i take (?:that|it) back",
    "当我没说|(?:刚才|刚刚|上一?)(?:说的)?(?:那条|那句|条|句).{0,4}(?:作废|不算|取消|收回)|收回刚才",
)

# A rule is replaced.
CORRECTS = _any(
    r"""
    actually|correction|on second thoughts?|second thought|change of plans?|changed my mind|plans? (?:has |have )?changed|i meant|i misspoke
    my mistake|my bad|i was wrong|scratch that|after all|turns out|^update|^sorry|^wait|from now on|going forward|from here on
    en realidad|mejor|a partir de ahora|doch|ab jetzt|ab sofort|korrektur|finalement|désormais|na verdade
    """,
    "更正|纠正|说错|记错|搞错|改主意|计划有变|有变|不对|算了|想了想|改一下|调整一下|其实|从现在[起开]|以后|今后|やっぱり|訂正",
)
CHANGES = _any(
    r"""
    instead|make (?:it|that|them)|(?:is|are|'s) now|now (?:is|it's|has|have|needs?|wants?|runs?|ends?|starts?|due)|new (?:\w+ )?(?:budget|deadline|limit|cap|date|target|rule)
    (?:chang|switch|mov|rais|lower|bump|increas|decreas|reduc|cut|extend|shorten|tighten|loosen|relax|push|pull|dropp?|shift|upp?|revis|updat|stretch|trimm?|reschedul|postpon|gone|went|br(?:ing|ought)|swapp?|shr[aui]nk)(?:e|es|ed|s|ing|ting)?(?: \S+){0,7}? to
    (?:can|let's) go (?:up|down|with)|now$|tighter|stricter|cambia\w*|sube|baja|ahora es|stattdessen|jetzt|plutôt|passe à|maintenant|agora
    """,
    r"""
    [改换调变][成为到用回至坐住]|(?:提高|提升|降低?|增加|减少?|加|涨|砍|压缩?|缩[减短小]?|放宽|收紧|延长|推迟|延后|提前|挪|调整|上调|下调|追加|提|更新)[到至为成]
    现在(?:是|只有|只剩)|只剩|还是.{1,16}吧|に変更|に変え
    """,
)
INSTEAD = _any("instead|switch(?:ed|ing)?|stattdessen|plutôt|en su lugar", "[改换][成为用到发叫]")
REJECTED = re.compile(
    r"(?:instead of|rather than|in place of|, not|en (?:vez|lugar) de|\bstatt|au lieu de|em vez de|而不是|,不是) ?(?P<a>[^,;]{1,60}?)(?= for | in | on | from now| going |[,;]|$)"
    r"|\bfrom (?!now|here)(?P<b>[^,;]{1,40}?) to |\b(?:replace|swap) (?P<c>[^,;]{1,40}?) (?:with|for) |[从由把](?P<d>[^,;从由]{1,20}?)(?:[改换调变降提涨减加缩放])"
)
NARROWS = _any(
    r"""
    only (?:appl(?:y|ies)|meant|covers?|matters?|holds?|goes)|appl(?:y|ies) only|narrow(?:ing)?|to be (?:more )?(?:precise|specific)|more (?:precisely|specifically)
    (?:limit|restrict) (?:that|it|the rule) to|(?:really|actually),? (?:only|just)|i (?:just|only) mean
    """,
    "只针对|只适用|仅适用|仅针对|只限于?|仅限于?|缩小|准确[地点]?说|确切|只是指|只对",
)
CHOSEN = _any(
    r"use|using|prefer|stick|go with|in|with|via|as|by|on|to|usa|utilise|verwende|nutze", "用|坐|住|选|按|走"
)
AT_LEAST = _any(
    "at least|minimum|min|no (?:less|fewer) than|or (?:more|higher|above)|no earlier|not before",
    "至少|最少|不少于|不低于|以上|下限|最低",
)
AT_MOST = _any(
    "at most|max|maximum|under|below|no more than|up to|within|cap|exceed|or (?:less|fewer)|no later",
    "最多|不超过|以内|以下|上限|最高",
)
RATE = re.compile(
    r"(?:\bper |\ba |\beach |/ ?)(night|day|person|head|week|month|hour|meal)\b|[每一/](晚|天|人|周|月|餐)|(人)均"
)

ABANDONS = _any(
    r"""
    (?:forget|scrap|drop|abandon|cancel|shelve|park|ditch|skip|never ?mind|stop|give up on)(?: about| working on)? (?:that|this|the|the whole|the current|the previous|my last)(?: \w+)? (?:task|job|project|idea|work|request|effort)(?! (?:from|in|to|of|list|queue|runner))
    (?:forget|scrap|drop|abandon|never ?mind) (?:all (?:of )?that|the whole thing|it all)|(?:forget|scrap|never ?mind) (?:that|it)[,;] .{1,80}instead
    stop (?:what you're doing|working on (?:that|this|it))|(?:put|set) (?:that|this|it)(?: task)? (?:aside|on hold)|let's (?:abandon|shelve|park) (?:that|this|it)
    we(?:'re| are) (?:not doing|no longer doing|abandoning|dropping) (?:that|this|it)(?= any| after|\W|$)(?! rule)
    olvida esa tarea|vergiss (?:die|diese) aufgabe|laisse tomber (?:ça|cette tâche)
    """,
    r"""
    (?:不做|不用做|别做|不搞|不弄|别弄|不用弄|别搞|不用继续)了|(?:这个|那个|这件事|这事|任务)先?(?:放一放|搁置|放一边|放下)
    (?:放弃|取消|停止|终止)(?:这个|那个|刚才的|之前的|当前的?)任务|任务(?:取消|作废)
    """,
)

RULE = _any(_RULE, "规则|规定|规矩|要求|限制|那条|这条|上限")
REASON = _any("because|since|as|now that", "因为|免得|以免")
DEMANDS = _any(
    "must|always|only|should|needs? to|ha(?:s|ve) to|keep|every|each|at most|at least|under",
    "必须|一定|务必|都要|只|每|一律",
)
RESTRICTS = _any("ask|check with|approval|permission", "问我|确认|同意")
RESTRAINT = _any(
    "avoid|off[- ]limits|forbidden|banned|frozen|allergic|ask|asking|approval|stay (?:away|out)|read-only",
    "避免|避开|禁止|问我|过敏|忌",
)
APPLIES = _any("appl(?:y|ies)|covers?|meant|matters?|holds?", "针对|适用|只对")
IN_ALL = _any("total|overall|whole|altogether", "总|一共|整")
RECALLS = _any(
    rf"i (?:said|told|asked|mentioned)|earlier|{_RULE}", "之前|前面|刚才|说过|说的|那条|规则|要求|限制"
)
HENCEFORTH = _any(
    "from now on|going forward|from here on|in (?:the )?future|ab sofort|ab jetzt|désormais|a partir de ahora",
    "以后|今后|往后|从现在",
)
THIS_MOMENT = _any("go ahead|right now")
GOES_TO = _any("go (?:up|down) to")
NO_EXCEPTION = _any(
    "(?:never|not|don't|no)(?: \\w+){0,2} (?:exceptions?|this once)", "不.{0,3}破例|别破例|没有例外"
)
DISOWNED = _any(
    "just kidding|jk|not happening|i disagree|i don't agree|i said no|i refused|(?:he|she|they)(?:'s|'re| is| are) wrong|but no$",
    "开玩笑|我不同意|没同意|没答应|别听",
)
