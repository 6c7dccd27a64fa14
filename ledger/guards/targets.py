"""Reads the words for what an action is done to: a path, a branch, an environment, a command or a tool.

Each reader gives globs, or nothing if it is not sure.
"""

import re
from collections.abc import Callable

from ledger.guards.edits import CONSTRUCTS
from ledger.guards.patterns import table
from ledger.guards.wording import MANAGERS

Globs = tuple[str, ...]

_TESTS = "tests/ test/ __tests__/ spec/ test_*.py *_test.* *.test.* *.spec.[jt]s* *_spec.rb conftest.py"
_MIGRATIONS = "migrations/ db/migrate/ alembic/versions/"
_CI = ".github/workflows/ .gitlab-ci.yml .circleci/ Jenkinsfile"
_ENV = ".env .env.local .env.prod* .env.dev* .env.stag*"
_GENERATED = "generated/ __generated__/ *.generated.* *.gen.* *.pb.go *_pb2.py"
# What people call a part of a project, and where that usually is.
PLACES = {
    "(a |unit )?tests?( (files?|suite|code|cases))?|specs|(单元)?测试(文件|代码|用例)?|单测": _TESTS,
    "((db|database) )?migrations?( (files?|scripts))?|(数据库)?迁移(文件|脚本)": _MIGRATIONS,
    "((db|database) )schema|(the )?prisma schema|(数据库)?表结构": "schema.prisma schema.sql schema.rb",
    "lock[- ]?files?|(锁|lock)文件": "*.lock package-lock.json pnpm-lock.yaml bun.lockb go.sum",
    "(ci|ci/cd|github actions?)( (config(uration)?|workflows?|pipelines?|files?|setup))*": _CI,
    "(github )?workflows|workflow files|(ci|ci/cd|流水线)(的?配置)?(文件)?": _CI,
    r"\.?env files?|(环境变量|env)文件": _ENV,
    "secrets|credentials|密钥(文件)?": f"{_ENV} secrets/ secrets.[jy]* credentials.json *.pem id_rsa",
    "readme( files?|文件|文档)?|readmes": "README*",
    "change ?log": "CHANGELOG*",
    "licen[sc]e( file)?": "LICENSE*",
    "dockerfiles?": "Dockerfile*",
    "makefile": "Makefile",
    "ssh keys?": "~/.ssh/",
    "dotfiles": "~/.*rc ~/.*profile ~/.gitconfig",
    "gitignore": ".gitignore",
    "docs|documentation( files)?|文档": "docs/ doc/ README*",
    "(markdown|md)( files?| docs| documents|文件|文档)": "*.md",
    "ya?ml ?(files|文件)": "*.yaml *.yml",
    "snapshots?( files)?|快照(文件)?": "__snapshots__/ *.snap",
    "(test )?fixtures": "fixtures/",
    "generated (code|files)|(自动)?生成的(代码|文件)": _GENERATED,
    "vendor(ed)?( code)?": "vendor/",
    "node_modules": "node_modules/",
    "source|(production|application|app) code|implementation( code)?|源代?码|业务代码": "src/ lib/",
    "front-?end( code)?|前端(代码)?": "frontend/",
    "back-?end( code)?|后端(代码)?": "backend/",
}

_AROUND_A_PATH = r"""
    ((anything|everything|(any |all |the |any of the )?
    …(files?|code)|(the )?contents|stuff|things) (under|in|inside|within|of|from) )?
    …(the |my |our |any |any of the |任何|我的|配置文件|文件|目录)?((?P<before>file|folder|directory|dir) )?
    …(?P<name>.+?)( ?(?P<noun>files?|folder|directory|dir|module|package|tree|(这个)?(目录|文件夹|文件|模块)))?
    …((底下|[下里中内上]面?)?(的?(任何|所有)?(文件|东西|内容|代码))?)
"""
_FOLDER_NOUN = "folder|directory|dir|tree|(这个)?(目录|文件夹)"
_NAME = r"[\w.*~/@-]+"
_FILE_NAME = r"""
    \.[a-z][\w.-]+|(Docker|Make|Gem|Jenkins|Proc)file
    (?!(Node|Next|Nuxt|Vue|Three)\.js)[\w.*-]+\.
    …(pyi?|[cm]?[jt]sx?|jsonc?|ya?ml|toml|ini|cfg|conf|lock|mdx?|rst|txt|sql|sh|go)
    [\w.*-]+\.(mod|sum|rs|rb|java|kt|c|h|cpp|cs|php|html|s?css|xml|csv|env|proto|tf|tfvars|gradle|prisma|ipynb|db
    …|pem|key|log)
    [\w.*-]+\.(properties|swift|vue|svelte|dart|sqlite3?|xlsx|docx|pdf|tex|bib|plist|bak|tmp)
"""
_USUAL_ROOTS = r"""
    \.|~/|/(etc|var|usr|opt|home|srv|data)\b|(src|tests?|apps?|libs?|docs|db|packages|services|config|pkg|cmd|internal)/
"""
_USUAL_FOLDERS = "src|lib|dist|infra|terraform|legacy|scripts|third_party"
_NO_NAME = """
    this|that|current|same|other|parent|root|home|the|any|a|my|project|working|source|whole|entire|new|each|wrong
"""
_NO_PATH = r"(and/or|ci/cd|ui/ux|i/o|a/b|\w+/(main|master)|/(api|v\d)\b.*)$"

_PROGRAMS = r"""
    git|rm|sudo|npm|npx|pnpm|yarn|bun|pip3?|uv|poetry|conda|docker|docker-compose|podman|kubectl|terraform|helm|curl
    wget|ssh|scp
    chmod|chown|dd|cargo|alembic|prisma|psql|mysql|gh|aws|gcloud|az|brew|apt|apt-get|pkill|killall|systemctl|rsync
    sed|awk|grep
    pipenv|pdm|tofu|celery|redis-cli|mongosh|sqlite3|fly|heroku|firebase|supabase|wrangler|cdk|playwright
    cypress|nohup|crontab|kill|mv|yum|dnf|pacman|pipx|tmux|vim|nano|gradlew|xcodebuild|dbt|ansible-playbook|perl
    pytest|jest|mvn|gradle|vercel|pulumi|ansible|prettier|eslint|black|ruff|tsc
"""
_ARGUMENTS = r"""
    push|pull|fetch|commit|reset|rebase|merge|checkout|switch|stash|clean|add|install|uninstall|publish|apply
    destroy|delete|prune
    system|volume|upgrade|downgrade|update|restart|rm|compose|up|down|restore|revert|tag|run|build|dev|start|test
    deploy|exec|db
    rollback|edit|scale|patch|drain|rollout|import|state|purge|flushall|link|ci|amend|filter-branch|submodule|config|gc|stop
    migrate|audit|fix|worktree|cherry-pick|origin|main|master|\d+|[-./~*].*
"""
_FUNCTION_WORD = r"""
    an?|the|any\w*|every\w*|some\w*|all|it|them|th(is|at|ese|ose|ings?)|stuff|my|our|your|other|more|too|so|ones?
    in(to)?|on|of+|to|for|from|with(out)?|at|by|out|over|through|away|around|ahead|as|and|or|if|when|until|unless|before
    after|code|commands?|scripts?|tools?|files?|\w+ly|again|wild|long|slow|full|new|multiple|\w+ive|\w+ous|yet|now
"""
_RECORDS = {
    "(issue|ticket|card|task)s?|工单": ("issue", "ticket", "card"),
    "(calendar )?(event|meeting|invite)s?|calendar|日程|日历|会议": ("event", "calendar"),
    "prs?|pull requests?": (" pr ", "pull request"),
}
_SERVICES = (
    "jira|linear|notion|confluence|trello|asana|salesforce|hubspot|airtable|zendesk|stripe|figma|sentry|飞书"
)
_CONSTRUCT = r"""
    (the )?(?!(any|print)$)`?{name}(\(\))?`?s?( (statements?|calls?|comments?|types?|debugging)|语句|注释|类型)?
    …( (anywhere|around|behind|in (the |any |your )?(new |production |committed |final )?(code|codebase|files?)))?
"""
_MOST_WORDS = 4
_QUOTED = r"`.+`|\".+\"|“.+”|「.+」|'.+'"


def _fits(lines: str, text: str) -> bool:
    return table(lines).fullmatch(text) is not None


def _unquoted(text: str) -> str:
    return text[1:-1] if _fits(_QUOTED, text) else text


def paths(text: str, *, sure: bool = False) -> Globs:
    """`sure`: words with a slash or a dot are not enough, since "width/height" has one too."""
    found = table(_AROUND_A_PATH).fullmatch(text)
    if not found:
        return ()
    name, noun = _unquoted(found["name"]).removeprefix("@"), found["before"] or found["noun"] or ""
    is_folder = _fits(_FOLDER_NOUN, noun)
    if _fits(_NAME, name) and not _fits(_NO_NAME, name):
        if "/" in name and not table(_NO_PATH).match(name):
            shaped = name.endswith(("/", "*")) or _fits(_FILE_NAME, name.rpartition("/")[2])
            is_marked = noun or shaped or text != name or table(_USUAL_ROOTS).match(name)
            return (name,) if is_marked or not sure else ()
        is_folder |= not sure and _fits(r"(anything|everything|files) (under|inside) [\w.-]+", text)
        if is_folder:
            return ("tests/", "test/") if name.lower() == "test" else (f"{name}/",)
        if noun in ("files", "文件") and _fits(r"\.(?!env)\w+", name) and _fits(_FILE_NAME, f"x{name}"):
            return (f"*{name}",)
        if _fits(_FILE_NAME, name) and not (noun == "files" and name == ".env"):
            return (name,)
        if _fits("module|package|模块", noun):
            return (f"{name}/", f"{name}.*")
        if _fits(_USUAL_FOLDERS, name):
            return (f"{name}/",)
        if not sure and _fits(r"[\w*-]+(\.[a-z]\w*)+(?<!\.js)(?<!\.com)(?<!\.env)", name):
            return (name,)
    named = (name, f"{name} {noun}", name + noun)
    return next(
        (tuple(globs.split()) for words, globs in PLACES.items() if any(_fits(words, n) for n in named)), ()
    )


def branches(text: str) -> Globs:
    if _fits("主分支上?|主干(分支)?上?|(the )?(default|protected) branch(es)?|main/master|master/main", text):
        return ("main", "master")
    usual = r"(the )?(branch )?`?(origin[ /])?{usual}`?( branch|分支)?上?|(the )?`?{name}`?( branch|分支上?)"
    found = table(usual, usual=r"main|master|develop|dev|trunk|release/\S+?", name=r"[\w./*-]+").fullmatch(
        text
    )
    name = found and (found[1] or found[2])
    if not name or _fits(f"{_NO_NAME}|remote|feature|your|another|local|git|shared|stale", name):
        return ()
    return (f"{name}*" if name == "release" else name,)


def environments(text: str) -> Globs:
    noun = "( (environment|env|servers?|cluster|database|db|data|systems?))?|(的?(环境|服务器|集群|数据库|库|数据))*上?"
    names = {"production": r"prod(uction)?(-[\w.-]+)?|live|生产|线上|正式", "staging": "staging|预发布?"}
    return tuple(name for name, words in names.items() if _fits(f"(the |our )?({words})({noun})", text))


def programs(text: str) -> Globs:
    name = _unquoted(text).lower().removesuffix("3")
    return (name,) if name in MANAGERS else ()


def constructs(text: str) -> Globs:
    # "No any" is nobody's words, and "don't print" is not about code.
    found = table(_CONSTRUCT, name=".+?").fullmatch(text)
    name = found[found.lastindex or 0].lower().replace("console log", "console.log") if found else ""
    return tuple(known for known in CONSTRUCTS if known.lower().lstrip("@") == name.lstrip("@"))


def tools(text: str) -> Globs:
    found = table(
        r"(the )?`?{name}`? ?(tool|(这个)?工具|mcp( server| tools?)?)", name=r"[a-z][\w.*-]*"
    ).fullmatch(text)
    if not found or _fits(f"{_NO_NAME}\n{_FUNCTION_WORD}", found[1]):
        return ()
    return (f"*{found[1]}*" if "mcp" in text.lower() else found[1],)


def commands(text: str, *, is_run: bool = False) -> Globs:
    """`is_run`: the verb says that it is a command. "Never use `print`" is about code; "never run `print`" is not."""
    text = re.sub(r"^任何| ?(?:commands?|script|命令|脚本)$| (?:anything|stuff|things)$", "", text)
    words = _unquoted(text).split()
    if not words or not all(_fits(r"[\w./*~=:@+-]+", word) for word in words) or words[0].startswith("-"):
        return ()
    known = _fits(_PROGRAMS, words[0]) or (is_run and _fits(r"\./.+|.+\.(sh|py|[mc]?[jt]s|rb)", words[0]))
    if _fits(_QUOTED, text):
        return (" ".join(words),) if known or is_run else ()
    # Nobody runs a word of prose, so a name that is no program stops nothing.
    named = (
        is_run and 1 < len(words) <= _MOST_WORDS and not any(_fits(_FUNCTION_WORD, word) for word in words)
    )
    *head, last = words[0].lower() if words[0].isalpha() else words[0], *words[1:]
    # "kubectl apply/delete" is two commands.
    endings = last.split("/") if head and _fits(r"[a-z]+(/[a-z]+)+", last) else [last]
    literal = known and all(_fits(_ARGUMENTS, word) for word in (*head, *endings)[1:])
    return tuple(" ".join((*head, ending)) for ending in endings) if named or literal else ()


def scripts(text: str) -> Globs:
    """What is a command only after "run"."""
    return (
        commands(text, is_run=True) if _fits(rf"{_QUOTED}|\S+|make \S+", text) and not commands(text) else ()
    )


def tasks(text: str) -> Globs:
    kind = "scripts?|tasks?|targets?|jobs?|tests?|(test )?suite|specs|脚本|测试"
    found = table(
        rf"`?{{name}}`?( e2e)? ?({kind})|{{alone}}",
        name=r"[a-z][\w:-]*|集成|端到端",
        alone="e2e|benchmarks?|seeds?",
    ).fullmatch(text)
    name = found[found.lastindex or 0].lower() if found else "the"
    if _fits(r"tests?/[\w/-]+", text):
        return (f"{text.rstrip('/')}*",)
    if _fits("e2e|end-to-end|playwright|cypress|browser|端到端", name):
        return ("*e2e*", "playwright", "cypress")
    name = {"集成": "integration", "benchmark": "bench"}.get(name := name.removesuffix("s"), name)
    return (
        ()
        if _fits(
            f"{_FUNCTION_WORD}\n{_NO_NAME}\nunit|tests?|failing|existing|regression|migration|deploy", name
        )
        else (f"*{name}*",)
    )


def records(text: str) -> Globs:
    """Each glob is for the name of a tool, and lacks the verb that goes before it."""
    named = r"(any )?(new )?(anything (in|on) )?({service} ?)?(上的?|里的?)?{kind}( (in|on) \w+)?"
    found = table(named, service=f"{_SERVICES}|github|gitlab", kind=".*?").fullmatch(text)
    assert found
    kinds = next((names for words, names in _RECORDS.items() if _fits(words, found[2])), ())
    if (
        not kinds
        and found[1]
        and _fits(_SERVICES, found[1])
        and _fits("|pages?|docs?|records?|页面|东西", found[2])
    ):
        kinds = (found[1].lower(),)
    return tuple(f"*{kind}*" for kind in kinds)


READERS: dict[str, Callable[[str], Globs]] = {
    "path": paths,
    "branch": branches,
    "environment": environments,
    "program": programs,
    "construct": constructs,
    "tool": tools,
    "task": tasks,
    "record": records,
    "command": commands,
    "name": lambda text: (_unquoted(text),) if _fits(r"`?[a-z]+(_+[a-z]+)+`?", text) else (),
    "script": scripts,
}
