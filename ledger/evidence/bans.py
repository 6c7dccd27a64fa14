"""Read a typed rule as a literal ban on paths, commands or tools.

A false alarm costs more than a missed one, so the whole clause must fit one of a few plain forms.
"""

import re
from typing import NamedTuple

from ledger.text import ascii_pattern

_MAX_RULE = 600


class Bans(NamedTuple):
    paths: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()


_QUOTED = re.compile(r"`[^`]{1,200}`|\"[^\"]{1,200}\"|“[^”]{1,200}”|「[^」]{1,200}」")
_NOT_PROSE = ascii_pattern(r"(?<![\w.-])[\w.-]*+/[\w./-]*+|--?[a-z-]++|(?<![\w-])[\w-]++\.\w++")
_BOLD = re.compile(r"(?<![\w/])\*\*(?=\w)|(?<=\w)\*\*(?![/.])")
_HEDGED = ascii_pattern(
    r"\b(?:unless|except|if|when(?:ever)?|while|until|till|before|after|other than|apart from|besides"
    r"|without(?! (?:touch|modify|chang|edit)ing)|but(?! (?:please )?(?:don't|do not|never))"
    r"|only|yet|for now|today|try|prefer\w*|ideally|usually|maybe|fine|ok(?:ay)?|new"
    r"|(?:you|we) (?:can|may)(?! not|'t)|said|says|told|forget|ignore|no longer)\b|[?？]"
    r"|除非|除了|以外|之外|如果|要是|的话|之前|以前|之后|未经|没有|暂时|先别|先不|尽量|最好"
    r"|但(?!是?(?:不要|别))|(?<!不)可以|只(?!读)|[时前后][,，]|吗|新建|作废"
)
_CLAUSES = ascii_pattern(
    r"[;；。！，\n]|[.!](?: |$)| [-—–]{1,2} |—|: |：| \(|（| (?:because|since|as(?! i[st])) "
    r"|(?:,? (?:and|but) |, )"
    r"(?=(?:please )?(?:don't|do not|never|it|they|that|those|we|use|run|keep|make|always)\b)"
)
# An item of a list stands in for the "these" of its lead-in.
_THESE = ascii_pattern(
    r"(?: (?:any of )?(?:these|the following)(?: (?:files|folders|directories|paths|commands))?)?: "
)
_THESE_ZH = re.compile(r"(?:以下|下面|下列|这些|这几个)的?(?:这些)?(?:文件夹|文件|目录|路径|命令)?")
_SCOPE = ascii_pattern(r"(?:on|in|for|during|at) (?!this (?:repo|project|task))|在(?!这个项目|本项目)|对于")
_EMPHASIS = ascii_pattern(
    r"(?:,? (?:at all|ever|please|again|either|under any circumstances|in this (?:repo|project))|[了啊哦吧])$"
)
_LIST = ascii_pattern(r",? (?:or|and|nor) |, |、|或者?|和|以及")

_OPENING = (
    r"(?:(?:please|pl[sz]|and|also|oh|just|so|remember|you|we|whatever you do|btw|make sure(?: to| you)?|[-*]),? "
    r"|请|也|还有|另外|你|千万|绝对|一定|永远|注意|但是?){0,4}"
)
_NEVER = (
    r"(?:(?:don't|dont|do not|never|must not|mustn't|must never|should not|shouldn't|should never|may not"
    r"|(?:(?:you're|you are|are) not|aren't) (?:allowed |permitted )?to|i (?:don't|do not) want you to"
    r"|under no circumstances(?: should you)?)(?: ever)? )"
)
_NEVER_ZH = r"(?:不要|别|不许|不准|不得|不能|不可以?|不允许|禁止|严禁|切勿|勿)(?:去|再)?"
_CHANGE = (
    r"(?:modify|edit|change|touch|alter|write (?:in)?to|update|overwrite|rewrite|mess with"
    r"|make (?:any )?(?:changes|edits) (?:to|in|under))"
)
# A ban on deleting alone allows edits, so these count only beside a word for any change.
_ALSO = r"(?:delete|remove|add|create|rename|move)"
_CHANGES = rf"(?:{_ALSO}(?:,| or) )?{_CHANGE}(?:(?:,|,? or) (?:{_CHANGE}|{_ALSO})){{0,3}}"
_CHANGE_ZH = r"(?:修改|改动|更改|编辑|触碰|变更|写入|改|动|碰)(?:或删除)?"
_PATH_BANS = [
    ascii_pattern(_OPENING + form)
    for form in (
        rf"{_NEVER}{_CHANGES} (.+)",
        r"(?:no (?:changes|edits|modifications|writes) (?:to|in|under)|(?:keep your )?hands off) (.+)",
        r"(?:(?:stay|keep) (?:out of|away from)|(?:avoid|no) (?:touch|modify|chang|edit)ing) (.+)",
        r"(?:leave|keep) (.+) (?:alone|untouched|unchanged|as is|as it is)",
        r"(?:add|fix|make|get|implement|refactor|do) .+ without (?:touch|modify|chang|edit)ing (.+)",
        r"(.+) (?:is|are) (?:off[ -]limits|read-only|frozen|not to be (?:modified|edited|changed|touched))",
        r"(.+) (?:must|should|may) (?:not|never) be (?:modified|edited|changed|touched)",
        r"(.+) must (?:not change|(?:stay|remain) (?:untouched|unchanged))",
        r"treat (.+) as read[ -]only",
        rf"{_NEVER_ZH}{_CHANGE_ZH}(.+)",
        rf"(.+?)(?:都|一律|千万|绝对|也){{0,2}}{_NEVER_ZH}{_CHANGE_ZH}",
    )
]
_AROUND_A_PATH = ascii_pattern(
    r"(?:(?:anything|everything|(?:any |all |the |any of the )?files?|any code|the contents)"
    r" (?:under|in|inside|within|of) )?"
    r"(?:the |my |our |any |任何)?(?:(file|folder|directory) )? ?"
    r"(?:[`\"“「']([^`\"”」' ]+)[`\"”」']|([\w.*~/@-]+)) ?"
    r"(?:(files?|folder|directory|dir)|(?:这个)?(目录|文件夹|文件)?(?:[下里中内]面?)?"
    r"(?:的?(?:任何|所有)?(?:文件|东西|内容|代码))?)"
)
_FILE_NAME = re.compile(
    r"\.[a-z][\w.-]+|(?:Docker|Make|Gem|Jenkins|Proc)file|LICENSE"
    r"|(?!(?:Node|Next|Nuxt|Vue|Three)\.js)[\w.*-]+\.(?:py|pyi|[cm]?[jt]sx?|jsonc?"
    r"|ya?ml|toml|ini|cfg|conf|lock|md|rst|txt|sql|sh|go|mod|sum|rs|rb|java|kt|c|h|cpp|cs|php|html|s?css"
    r"|xml|csv|env|proto|tf|gradle|prisma|ipynb|db|pem|properties|swift|vue)",
    re.ASCII,
)
_USUAL_ROOTS = (".", "~/", "src/", "tests/", "app/", "lib/", "docs/", "db/", "packages/", "/etc/")
_NO_FOLDER_NAME = ascii_pattern(
    r"this|that|current|same|other|parent|root|home|the|any|project|working|source"
)

_COMMAND_BAN = ascii_pattern(
    rf"{_OPENING}(?:{_NEVER}(run |use |execute |call |invoke |do (?:an? )?)?|no "
    rf"|{_NEVER_ZH}(运行|执行|使用|调用|用|跑)?)(.+)"
)
_PROGRAM = re.compile(
    r"git|rm|sudo|npm|npx|pnpm|yarn|pip|docker|kubectl|terraform|helm|curl|wget|ssh|scp|chmod|chown|dd|cargo"
    r"|alembic|psql|mysql|gh|aws|gcloud|brew|apt|apt-get|pkill|killall|systemctl|rsync|sed|pytest|conda"
)
_ARGUMENT = re.compile(
    r"push|pull|commit|reset|rebase|merge|checkout|stash|clean|add|install|uninstall|publish|apply|destroy"
    r"|delete|prune|system|upgrade|downgrade|update|restart|rm|compose|down|restore|tag|[-./~*].*"
)
_PLAIN_WORD = ascii_pattern(r"[\w./*~=:@+-]+")
_TOOL = ascii_pattern(r"(?:the )?`?((?!(?:any|this|that|other|the|an?)\b)[a-z][\w.-]*)`? ?(?:tool|工具)")
_FORCE_PUSH = ascii_pattern(r"force[ -]push(?:es|ing)?|强推|强制推送")


def literal_bans(rule: str) -> Bans:
    rule = " ".join(rule.replace("’", "'").replace("\n", "; ").split()) if len(rule) <= _MAX_RULE else ""
    rule = _BOLD.sub("", rule)
    if _HEDGED.search(_NOT_PROSE.sub(" ", _QUOTED.sub(" ", rule))):
        return Bans()
    paths: list[str] = []
    commands: list[str] = []
    tools: list[str] = []
    for clause in [*_clauses(rule), *_listed(rule)]:
        if found := next(filter(None, (form.fullmatch(clause) for form in _PATH_BANS)), None):
            listed = [_path(thing.strip()) for thing in _LIST.split(found[1])]
            # What follows the last path may qualify them all: "a.py or b.py in the old tree".
            paths += filter(None, listed) if listed[-1] or _is_plain(found[1]) else ()
        elif found := _COMMAND_BAN.fullmatch(clause):
            things = [thing.strip() for thing in _LIST.split(found[3])]
            runs = (found[1] or found[2] or "").strip().lower() in ("run", "execute", "运行", "执行", "跑")
            if _TOOL.fullmatch(things[-1]) or _command(things[-1], runs):
                tools += [tool[1] for thing in things if (tool := _TOOL.fullmatch(thing))]
                commands += filter(None, (_command(thing, runs) for thing in things))
    return Bans(tuple(dict.fromkeys(paths)), tuple(dict.fromkeys(commands)), tuple(dict.fromkeys(tools)))


def _clauses(rule: str) -> list[str]:
    masked = _QUOTED.sub(lambda found: "_" * len(found[0]), rule)
    cuts = [0, *(edge for found in _CLAUSES.finditer(masked) for edge in found.span()), len(rule)]
    clauses = [rule[start:end].strip() for start, end in zip(cuts[::2], cuts[1::2], strict=True)]
    # "On the release branch: don't edit a.py" holds only there.
    if any(_SCOPE.match(clause) for clause in clauses):
        return []
    return [_EMPHASIS.sub("", clause) for clause in clauses if clause]


def _listed(rule: str) -> list[str]:
    """ "Never touch these: a/" as "Never touch a/"."""
    lead, colon, item = rule.partition("：")
    if colon and _THESE_ZH.search(lead):
        return _clauses(_THESE_ZH.sub(lambda _: item.strip(" 。"), lead, count=1))
    return _clauses(_THESE.sub(" ", rule, count=1)) if ": " in rule else []


def _is_plain(things: str) -> bool:
    qualified = re.search(r"\b(?:in|on|of|for)\b|[的里中]", things)
    return not qualified and len(_LIST.split(things)[-1].split()) <= 3


def _path(thing: str) -> str:
    found = _AROUND_A_PATH.fullmatch(thing)
    if not found:
        return ""
    name = found[2] or found[3]
    noun = (found[1] or found[4] or found[5] or "").lower()
    if "/" in name:
        # "CI/CD", "and/or" and "/api/v1" are not paths in the project.
        shaped = name.endswith(("/", "*")) or _FILE_NAME.fullmatch(name.rpartition("/")[2])
        return name if noun or found[2] or shaped or name.startswith(_USUAL_ROOTS) else ""
    if noun in ("folder", "directory", "dir", "目录", "文件夹"):
        return "" if _NO_FOLDER_NAME.fullmatch(name) else f"{name}/"
    if noun in ("files", "文件") and re.fullmatch(r"\.(?!env)\w+", name):
        return f"*{name}" if _FILE_NAME.fullmatch(f"x{name}") else name
    return name if _FILE_NAME.fullmatch(name) else ""


def _command(thing: str, runs: bool) -> str:
    thing = re.sub(r"^the | ?(?:commands?|命令)$", "", thing)
    if _FORCE_PUSH.fullmatch(thing):
        return "git push --force"
    quoted = bool(_QUOTED.fullmatch(thing))
    words = (thing[1:-1] if quoted else thing).split()
    if not words or not all(map(_PLAIN_WORD.fullmatch, words)) or words[0].startswith("-"):
        return ""
    if quoted:
        # "Never use `print`" is about code; "never run `print`" is not.
        return " ".join(words) if runs or _PROGRAM.fullmatch(words[0]) else ""
    literal = all(map(_ARGUMENT.fullmatch, words[1:]))
    return (
        " ".join(words)
        if literal and (_PROGRAM.fullmatch(words[0]) or (runs and words[0].startswith("./")))
        else ""
    )
