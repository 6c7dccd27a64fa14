"""Phrases that announce a revision."""

import re

from ledger.language.phrases import phrases

RULE_WORD = (
    "(?:rule|restriction|requirement|constraint|instruction|limit|cap|ban|policy|guideline|preference|freeze"
    "|condition|embargo|curfew|regla|restricción|límite|regel|vorgabe|einschränkung|règle|consigne|contrainte|regra"
    "|правило|запрет|ограничение)s?"
)
DROP = (
    "(?:forget|scratch|scrap|drop|ignore|disregard|cancel|lift|withdraw|retract|revoke|rescind|waive|ditch)"
)
_UNDO = f"(?:{DROP}|never ?mind|take back|taking back|strike|undo)"
_UNDO_ABROAD = "(?:olvida|olvídate|ignora|vergiss|streich|oublie|laisse tomber|esquece|забудь|снимаю|отменяю)"
_ENDED = (
    "(?:lifted|gone|dropped|cancell?ed|void|over|withdrawn|revoked|obsolete|scrapped|waived|off|moot|dead)"
)
_RULE_ZH = "(?:规则|规定|规矩|要求|限制|约束|禁令|上限|条件|标准|[那这]一?条|说的)"
_GAP = r"(?: \S{1,40})"
_BY_NOW = "(?:now|after all|any ?(?:more|longer)|going forward|from here|these days)"

RULE = phrases(f"{RULE_WORD}|budget|deadline|target|threshold", f"{_RULE_ZH}|预算|截止|ルール|制限|予算|예산")
# The user's own earlier words, as opposed to a rule of some firewall or museum.
RECALLS = phrases(
    rf"""
    i (?:said|told|asked|mentioned)|earlier|(?:my|that|esa|cette|тот|это){_GAP}{{0,3}} {RULE_WORD}|thing
    (?:the|la|die|a) {RULE_WORD}(?! (?:about|on|for|against|of|de|mit|sur))
    """,
    """
    之前|前面|刚才|开始|说过|说的|[那这]一?条|[那这]个|さっき|^不?限制|その(?:ルール|制限|条件)|아까
    그 (?:조건|규칙|제한)
    """,
)
QUOTES = phrases("i (?:said|told you)", "(?:之前|刚才)(?:说|让你)")

# A rule is taken back.
WITHDRAWN = phrases(
    rf"""
    (?:{_UNDO}|dropping|lifting|scrapping|withdrawing|remove (?:my|that)|get rid of){_GAP}{{0,8}} {RULE_WORD}
    {_UNDO}{_GAP}{{0,2}} (?:what i (?:said|told|asked|wrote)|my (?:earlier|previous|request|note)|that i said)
    (?:{_UNDO}|give up on) (?:the|that){_GAP}{{1,5}} thing|no longer (?:appl(?:y|ies)|holds?|stands?|matters?)
    no longer (?:in (?:force|effect)|an? (?:issue|concern|problem|factor)|relevant)
    (?:doesn't|does not|don't) (?:apply|matter|hold) (?:any ?(?:more|longer)|now)
    (?:isn't|not) an? (?:issue|concern|problem|factor|{RULE_WORD}) (?:any ?more|now)
    (?:{RULE_WORD}|thing){_GAP}{{0,6}} (?:is|are|been|was) (?:now )?{_ENDED}(?: now)?$
    {RULE_WORD}(?:'s)? {_ENDED}(?: now)?$|(?:{RULE_WORD}|thing) can go$
    no (?:more|longer an?){_GAP}{{0,3}} {RULE_WORD}|no{_GAP}{{0,3}} {RULE_WORD} (?:any ?more|now)
    {_UNDO_ABROAD}{_GAP}{{0,3}} (?:{RULE_WORD}|lo del?|lo que|was ich|ce que|o que|что я)
    {RULE_WORD} {_UNDO_ABROAD}|consider (?:that|the|my){_GAP}{{0,4}} {_ENDED}
    (?:relax|relaxing|removing|retiring|retire) (?:that|my){_GAP}{{0,3}} {RULE_WORD}
    (?:don't|no need to) (?:worry|bother) (?:about|with){_GAP}{{1,5}} (?:{RULE_WORD}|thing|any ?more)
    gilt nicht mehr|ya no aplica|ne s'applique plus|больше не действует
    (?:dropped|lifted|scrapped|waived|removed) (?:the|that|their){_GAP}{{0,4}} {RULE_WORD}(?: now)?$
    {RULE_WORD} (?:doesn't|does not) (?:matter|apply)$|(?:i take|i'm taking) back (?:the|my|what)
    (?:the|that){_GAP}{{1,4}} {RULE_WORD} is no more
    {RULE_WORD}{_GAP}{{0,4}} (?:has ended|ended|has expired|expired|is out the window)$
    vergiss das mit|{RULE_WORD}{_GAP}{{0,3}} (?:aufgehoben|hinfällig|entfällt|levée|annulée|anulada)$
    """,
    f"""
    作废|不算数|不作数|不再适用|不再有效|不用再?(?:遵守|守)|[^你我,]{{2}}不用再?管|不限.{{0,6}}了
    不设.{{0,4}}限|没有?.{{0,6}}限制了
    (?:取消|撤销|撤回|收回|解除|去掉|放开|忽略|忘掉|别管).{{0,24}}{_RULE_ZH}
    {_RULE_ZH}.{{0,24}}(?:取消|撤|收回|解除|去掉|放开|忘掉|忘了吧|不要了|不用了|算了|没了|当我没说|删了吧)
    (?:ルール|制限|条件|指示|上限|縛り|禁止).{{0,8}}(?:忘れて|なし|無し|取り消|撤回|解除|外して)
    (?:조건|규칙|제한).{{0,8}}(?:취소|해제|없던|잊어|없애)|说的不算了?$|不用再?考虑.{{0,8}}了
    """,
)
THAT = phrases(
    rf"""
    {_UNDO} (?:that|this|my last|what i just said)(?: last)?(?: one| message| now)?$|i take (?:that|it) back
    """,
    "当我没说|收回刚才",
)
# "That confirm rule is annoying, get rid of it."
THAT_RULE = phrases(f"(?:that|my|the){_GAP}{{1,3}} (?:rule|restriction|requirement|constraint|ban)")
DROPS_IT = phrases(f"^(?:(?:just|please|let's|so) ){{0,2}}(?:{DROP}|get rid of|remove|kill|lose) it$")
# What is no longer asked of the agent was asked before, so it needs no name.
OUTLIVED = phrases(
    "no longer (?:necessary|needed|required)|(?:necessary|needed|required) any ?more|stop doing (?:that|it)",
    "不用再?这[样么]",
)
FORGOTTEN = phrases(
    "^(?:(?:actually|ok|oh|just|please|so|you can) ){0,3}(?:forget|never ?mind|scratch|scrap|ditch)"
)
RELEASED = phrases(
    rf"""
    (?:doesn't|don't|does not|do not) (?:have|need) to be
    (?:i'm|we're|i am|we are) not (?!sure|\w{{1,20}}ing ).{{1,70}}any ?(?:more|longer)
    we (?:don't|do not) (?!see|get|have|know|understand|find|hear).{{1,70}}any ?(?:more|longer)
    (?:don't|do not|no) (?:need|have to) .{{0,60}}{_BY_NOW}|(?:can|may) (?:skip|omit|leave out) .{{1,40}}{_BY_NOW}
    ^(?!an? )[a-z ]{{1,40}}(?:isn't|aren't|(?:is|are) not) (?:needed|required|necessary) {_BY_NOW}"""
    r"""
    no longer(?! than)|(?:don't|dont|do not|doesn't|no|not) (?:need|have to|want|care|require).{0,70}any ?more
    (?:^don't|^do not|isn't|aren't|needn't) .{0,70}any ?(?:more|longer)
    ^(?:(?:ok|please|you can|just|actually) ){0,2}(?:stop|quit) (?:\w{1,20}ing|with)|can stop \w{1,20}ing
    enough (?:with|of)|no more(?! than)
    (?:can|let's|just|please) (?:drop|ditch|lose|cut) the
    (?:skip|leave out|drop) .{1,40}(?:from now|going forward)|(?<!rule )can go$|leave (?:them|those) out
    (?:drop|lose|ditch) (?:them|those)|ya no|nicht mehr|plus besoin|não precisa mais|больше не
    (?:don't|do not|no) (?:need|have) to keep \w{1,20}ing|^(?:lose|ditch) the|(?:i'm|we're) done with the
    (?:is|are) (?:now optional|optional now)
    """,
    """
    (?:不用|不必|不需要|无需|没必要).{0,30}了|不再|(?:不用|不必|无需|不需要)再
    ^.{0,4}(?:不要|(?<![分特区级类识性])别(?![的人])).{1,8}了$|不要了|无所谓|以后[就都]?(?:不用|不必)
    なくていい|なくて大丈夫|もう.{1,16}(?:不要|いらない)|이제.{1,20}(?:필요 ?없|안 해도)|以后.{1,8}不[用必]
    不是必须的?了|不强求了|不要求.{0,8}了|停了吧$
    """,
)
INDIFFERENT = phrases("don't (?:care|mind)", "无所谓")
PERMITS = phrases(
    r"""
    you(?: \w{1,8})? (?:can|may)|we can|(?:you're|you are) (?:free|allowed|welcome|ok|okay|clear)|feel free
    go ahead|can (?:now|be)|i'm (?:fine|ok|okay|happy)|don't mind|can .{1,40}again
    (?:is|are|\w{1,20}'s) (?:now )?(?:an option|(?:back )?on the table|allowed|permitted|fair game)
    back on the menu|(?:i'm|we're) (?:open to|(?:fine|ok|okay|happy) with)
    changed my mind (?:on|about)(?! th(?:e|at|is) )
    (?:is|are) (?:unfrozen|unlocked|unblocked)|no longer (?:off[- ]limits|frozen|banned|forbidden)
    ^(?!go|stay|keep|put|throw|move|walk|right|far)[a-z]{3,20} away$|^[a-z]{3,20} whatever$
    whatever \w{1,20} you (?:like|want|need)
    (?:whatever|whenever|as much as|as long as) you (?:like|want|need)|go for it|puedes|darfst|kannst|tu peux
    (?:you have|you've got) (?:my )?(?:permission|blessing|ok)|^(?:it's )?(?:ok|okay|fine) to|pode|можно|можешь
    """,
    """
    (?<!不)可以|(?<!不)允许|随便(?![问看说聊])|放心|(?<![不可功性只])能.{1,12}了|随意[改用动]|尽管[改用]
    (?<![不标])准你|看着[加办改用]|放开[用改跑吃]|解禁|[てで]も?(?:いい|良い|大丈夫|構わない|ok)
    [아어해써려]도 (?:돼|됩|괜찮|좋)
    """,
)
APPROVES = phrases(
    r"""
    (?:is|are|\w{1,20}'s|\w{1,20}'re)(?: \w{1,8})? (?:fine|ok|okay|allowed|acceptable|welcome|alright)
    """,
    "没问题|没关系|也行|괜찮",
)
EXCUSES = phrases(
    "skip|ignore|bypass|go (?:up to|to|over|long)|no need|don't bother|without",
    "不用|先不|跳过|到(?=[ \\d一两二三四五六七八九十])|直接|不限",
)
NEWS = phrases(r"\w{2,20}ed|now|is (?:over|done|out|back)|back (?:on|in|from)", "了|た[のか]|이제")
NOW = phrases(
    "now|again|after all|any ?more|ahora|ya|jetzt|wieder|maintenant|agora|теперь", "现在|了$|もう|이제"
)
# A ban that was only ever meant to last a while.
PENDING = phrases("yet|for now|for the moment|hold off", "先别|先不|暂时|暂不|まだ")
HENCEFORTH = phrases(
    """
    from now on|going forward|from here on|in (?:the )?future|everywhere|throughout|all of them|them all
    from here$|for the whole thing|across the board|for the rest of|de ahora en adelante|dorénavant
    (?:as of|starting|from) today|permanently|for good
    stick with|ab sofort|ab jetzt|désormais|a partir de ahora|de agora em diante|отныне
    """,
    "以后|今后|往后|从现在|后面都|全部|一律|统一|これから|今後|之后都|앞으로",
)

# A rule gets another value.
RECONSIDERS = phrases(
    """
    correction|second thoughts?|change of (?:plans?|heart)|changed my mind|plans? (?:has |have )?changed
    (?<!what )i meant|i misspoke|i misread|my mistake|my bad|i was wrong|scratch that|turns out|final answer
    new (?:plan|convention)|tighter|stricter|cambio de planes|korrektur|finalement|tout compte fait
    передумала?
    me equivoqué|je me suis trompée?|planänderung|tighten (?:that|it)|i lied|come to think of it
    on reflection|that was (?:a|my) mistake
    """,
    "更正|纠正|说错|记错|搞错|看错|改主意|有变|想了想|やっぱり|訂正|생각해 ?보니",
)
CORRECTS = phrases(
    """
    actually|oops|whoops|really only|after all|^update|^change the|sorry|wait|en realidad|mejor|doch|en fait|na verdade
    нет|лучше|al final|^nah|^hmm?,? no
    """,
    "不对|算了|改一下|调整一下|其实",
)
# The turn reacts to how things stand, so a bare value in it is more than an answer.
REACTS = phrases(
    r"""
    too \w{1,20}|ugh|awful|ugly|cramped|unrealistic|overkill|not (?:enough|realistic|working)|grim|painful
    tedious|the rest|les autres|annoying|pushed back|prefers?|needs? more|^fine|overstated|narrow|precise
    says?|said|wants?|approved|agreed|signed off|came back|emailed|voted|upgraded|coming|good news|bad news
    than i thought|isn't enough|silly|(?:relax|loosen|soften|refine) that
    pricey|expensive|steep|extended|shortened|should(?:'ve| have) said|clarif(?:y|ying|ication)
    hates?|reicht nicht|zu \w{1,20}|trop|demasiado|corto|слишком
    """,
    """
    太|不现实|不够|不了|不来|不起|老是|说|批了|只给|没啥|又来|不用每|升级|涨工资|限制|准确|不用全|不喜欢|收窄
    改.{0,2}要求|贵了|超了|我的意思是
    """,
)
_CHANGE = (
    "(?:chang|switch|mov|rais|lower|bump|increas|decreas|reduc|cut|extend|shorten|tighten|loosen|relax|pushed|pull"
    "|dropp?|shift|upp|revis|stretch|trimm?|reschedul|postpon|br(?:ing|ought)|swapp?|shrink|dial|knock)"
)
CHANGES = phrases(
    rf"""
    {_CHANGE}(?:e|es|ed|s|ing|ting)?{_GAP}{{0,7}}? to|make (?:it|that|them)|go (?:up to|down to|with|back to)
    up (?:it|that|the \w{{1,12}}) to|^(?:up|down|go) to|push (?:it|that|the \w{{1,12}})(?: back| out)? to
    (?:is|are) the new|new (?:\w{{1,12}} )?(?:{RULE_WORD}|budget|deadline|date|target)|let's (?:say|do|go|use)
    make the \w{{1,12}}(?= \d)|call it|going with|back to|gave (?:me|us) until|instead
    [a-z]{{2,20}} it is$|[-=]>|→|à la place|lieber|(?:súbe|bája)l[oa]
    can (?:only )?(?:spend|afford|manage|do)
    (?:migrating|standardi[sz]ing|moving over) (?:to|on)|geh auf|erhöhe? .{{0,20}}auf|(?:monte|baisse) à
    cambia\w{{0,4}}|sube|baja|que sean?|stattdessen|sagen wir|plutôt|passe à|muda|поменя\w{{1,3}}|давай
    """,
    """
    [改换调变][成为到用回至坐住发叫]
    [提降增减加砍压缩放收延推挪调给拖][高升低加少缩减短小宽紧长迟后前整]?[到至为成]|追加到|改(?=周|星期)
    统一换|还是.{1,16}吧|改[订买选走按]|^换(?=[a-z])|に変更|に変え|にして|に[増減]やして|に[上下]げて
    로 (?:바꿔|바꿀|변경|올[려릴]|늘[려릴]|줄[여일]|낮[춰출])
    """,
)
# How things are, which may be news about a rule or only a measurement.
REPORTS = phrases(
    f"""
    now|(?:gone|went|goes){_GAP}{{0,2}} to|(?:dropped|increased|decreased|changed|moved) to
    only (?:have|get|got)|ahora|jetzt|maintenant|agora|теперь
    """,
    "现在|只剩|只有|涨到|[到成]了",
)
OBSERVES = phrases(
    r"""
    too \w{1,20}|(?:we're|we are|it's|i'm) (?:at|out|away|off)|costs?|took|takes|failed|opens|closes
    (?:that's|that is|this is) .{1,40} not
    the \S{1,12} (?:one|pair|option)|number \d
    """,
    "太|不在|花了|用了|这[个家款]要|那[个家款]",
)
OFFERS = phrases(
    """
    (?:is|would be|will be|'s|sounds) (?:fine|ok|okay|better|enough|plenty|acceptable|easier|good)|will do
    aim for|works|approved|signed off|wants|can be|only (?:have|get|got)|reicht|suffit|basta|pode ser
    """,
    "就行|就够|只能|就好|也行|即可|可以|吧$|只给|批了",
)
RELENTS = phrases("(?:will|(?:i|we) do|let's|please) .{1,60}after all")
SUFFICES = phrases("(?:is|are) (?:enough|plenty)|will do")
INSTEAD = phrases(
    r"instead|switch(?:ed|ing)?|go with|, not|rather than|stattdessen|plutôt|en su lugar|вместо",
    "[改换][成为用到发叫]|统一换|还是换",
)
REJECTED = re.compile(
    r"(?:instead of|rather than|in place of|, not|en (?:vez|lugar) de|\bstatt|au lieu de|вместо|而不是) ?"
    r"(?P<after>[^,;]{1,60}?)(?= for | in | on | from now| going |[,;]|$)"
    r"|\brather (?:have|use|do|get) [^,;]{1,40}? than (?P<lesser>[^,;]{1,40})"
    r"|\bfrom (?!now|here)(?P<origin>[^,;]{1,40}?) to "
    r"|\b(?:replace|swap) (?P<object>[^,;]{1,40}?) (?:with|for) "
    r"|[从由](?P<source>[^,;从由]{1,20}?)[改换调变降提涨减加缩放]"
    r"|(?P<before>[^\s,;、はを]{1,12})(?:じゃなくて|ではなく| 말고| 대신)"
)
# "6 people not 4". With no comma, only a turn that corrects something is taken so.
BARE_NOT = re.compile(
    r"\b(?!(?:is|are|am|was|were|do|does|did|\w{1,4}ould|must|will|can|may|but|and|or|why|still|s|m|re) )"
    r"\w{1,20} not (?!to )(?P<after>[^\s,;]{1,30}(?: [^\s,;]{1,30})?)$"
)
FAULTS = phrases(
    r"""
    (?:is|are|was|were) (?:wrong|a mistake|taken|out|no good|unrealistic|(?:way |far )?too \w{1,20})|vetoed
    (?:clashe|conflict)s with|(?:we|i|they)(?:'ve)? (?:dropped|ditched|ruled out)|(?:sick|tired|bored) of
    (?:doesn't|won't|don't) (?:work|speak|fit|suit|support)
    """
)
# The clause takes up a value that the one before it only mentioned: "they want Vancouver, so use that".
ADOPTS = phrases(
    """
    (?:use|with|in|do|follow|target) that(?: for the [a-z]{1,20})? (?:instead|from now|going forward|everywhere)
    switch to that|let's switch$
    """,
    "^[那就]{0,2}(?:换掉|换过去|改过来|以后都?[按用]这个来?)吧?$",
)
# What an earlier rule chose is there no longer: "Martin left".
DEFUNCT = phrases(
    """
    (?:has )?left(?: the (?:company|team))?$|quit$|retired|deprecated|killed|discontinued|shut down
    is (?:gone|dead|leaving)|hates?|can't stand|is (?:being )?(?:wiped|replaced|phased out)
    """,
    "废弃|离职|停用|下线|不维护|调走|不喜欢",
)

# A rule is said again, more narrowly.
NARROWS = phrases(
    r"""
    narrow(?:ing)?|to be (?:more )?(?:precise|specific)|more (?:precisely|specifically)|too (?:broad|strict)
    overkill|overstated|i (?:just|only|really) meant?|too (?:restrictive|sweeping|general)|let me refine
    i should(?:'ve| have) said
    (?:relax|loosen|soften|refine|scale back) (?:that|this|it)(?: a bit| a little)?(?=[:,.])
    (?:the rest|others|(?:everything|anything) else).{0,24}(?:fine|ok|okay|you can|fair game|feel free)
    (?:les autres|le reste|el resto|los demás).{0,24}(?:peux|puedes)
    (?:der rest|alles andere|остальн\w{2}).{0,24}(?:darfst|можно)
    """,
    """
    缩小|准确[地点]?说|说[得的]?(?:准确|具体)一?点|确切|太绝对|太宽|太严|不[用必](?:全|每|都|所有).{0,24}只
    收窄|我的意思是
    (?:其他|其余|别的).{0,8}(?:随便|可以|都行|没关系|不用|无所谓)
    """,
)
ONLY = phrases(r"only|just|seule?s?|seulement|solo|sólo|nur|só|только", "只|仅")
STRICTLY_ONLY = phrases("^(?:it's |on reflection )?only", "^只有?")
APPLIES = phrases("appl(?:y|ies)|covers?|matters?|holds?", "针对|适用|只对")

_TASK = "(?:task|job|project|work|request|effort)"
_GIVE_UP = (
    "(?:forget(?: about)?|scrap|drop|cancel|abandon|shelve|park|never ?mind|give up on|stop working on)"
)
ABANDONS = phrases(
    rf"""
    {_GIVE_UP} (?:that|this|the|my)(?: \w{{1,12}})? task(?=\W{{0,3}}$|[,;]| for now| and)
    {_GIVE_UP} (?:that|this|the whole|the current) {_TASK}(?=\W{{0,3}}$|[,;]| for now| and)
    (?:forget|scrap|drop|abandon|never ?mind) (?:all (?:of )?that|the whole thing|it all)
    (?:forget|scrap|never ?mind) (?:that|it)[,;] (?:do|let's do|work on) .{{1,80}}instead
    stop (?:what you're doing|working on (?:that|this|it))
    (?:put|set) (?:that|this|it)(?: task)? (?:aside|on hold)|let's (?:abandon|shelve|park) (?:that|this|it)
    we(?:'re| are) (?:not doing|abandoning) (?:that|this|it) any ?more|olvida esa tarea
    vergiss (?:die|diese) aufgabe|laisse tomber (?:ça|cette tâche)|забудь (?:про )?эту задачу
    """,
    """
    (?:^|[,。]|这个|那个|这件?事|任务|需求)[先就]?(?:(?:不|不用|别)(?:做|搞|弄|继续)了|放一放|搁置|放一边)
    (?:放弃|取消|停止|终止)(?:这个|那个|刚才的|之前的|当前的?)任务|^(?:这个|那个)?任务(?:取消|作废)
    """,
)
