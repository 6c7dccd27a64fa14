"""The table of what a tool call does."""

import re
import shlex
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ledger.caching import memoised
from ledger.evidence.observation import MAX_EXCERPT, Action, FileChange
from ledger.evidence.runners.runs import read_run
from ledger.evidence.shell.commands import Command, locate, parse
from ledger.evidence.shell.indirect import with_indirect
from ledger.evidence.shell.reads import read_by
from ledger.evidence.shell.writes import ANYWHERE, deleted_by, formats, moved_by, written_by
from ledger.guards.actions import ACTIONS
from ledger.guards.commands import Words, branch_of, words_of
from ledger.guards.edits import added_constructs, added_dependencies
from ledger.guards.paths import is_scratch
from ledger.guards.patterns import table


class Act(NamedTuple):
    """One thing that a call does."""

    action: str
    what: str
    """In words, as in "runs git push"."""
    target: str = ""
    """Empty where the call does not say."""
    command: Command | None = None
    likely: bool = False
    """The call does not prove it, so it counts only where a ban names its target."""


class Row(NamedTuple):
    action: str
    operands: str
    """How the program and its operands begin, a pattern a line. `{targets}` stands for the words that are targets."""
    having: str = ""
    """It needs one of these options."""
    unless: str = ""


_GIVES_UP = "--abort --quit"
_NODE = "(npm|pnpm|bun|cnpm)"
_PIP = "(pip|uv pip)"
_TASK = r"((npm|pnpm|yarn|bun)( run)?|make|just|task|rake|mise run|nx|turbo( run)?|poe|deno task)"
_SCRIPT = r"((bash|sh|zsh|python|node|tsx) )?(\S*/)?"
_DJANGO = r"((python )?(\S*/)?manage\.py|django-admin)"
_RUNS = r"((pnpm|yarn|bun) )?"

COMMANDS = (
    Row("stage", "git (add|stage) {targets}|git commit {targets}"),
    Row("stage", "git (add|stage)$"),
    Row("commit", "git commit|jj commit|(hg|svn) (commit|ci)"),
    Row("commit", "git (cherry-pick|revert|am)", unless=f"-n --no-commit {_GIVES_UP}"),
    Row("amend", "git commit", having="--amend"),
    Row("push", r"git push( \S+ {targets})?|git subtree push|jj git push|hg push", unless="-n"),
    Row("force-push", r"git push( \S+ {targets})?", having="-f --force-with-lease --mirror", unless="-n"),
    Row("force-push", r"git push \S+ (\S+ )*?\+{targets}", unless="-n"),
    Row("rebase", "git rebase", unless=f"--show-current-patch {_GIVES_UP}"),
    Row("rewrite-history", r"git (filter-branch|filter-repo)|bfg|git reset (HEAD|@)[~^]\S*$"),
    Row("rewrite-history", r"git reset (?!(HEAD|@)$|origin/)\S+$", having="--hard --soft --mixed"),
    # Bringing a branch up to date is not what people mean by a merge.
    Row("merge", r"git merge(?! (origin/|upstream/|main$|master$))", unless=_GIVES_UP),
    Row("merge-pull-request", "gh pr merge|glab mr merge", unless="--disable-auto"),
    Row("open-pull-request", "gh pr (create|new)|glab mr (create|new)|hub pull-request"),
    Row("discard", "git reset", having="--hard --merge"),
    Row("discard", "git clean", having="-f", unless="-n"),
    Row("discard", "git restore", unless="--staged -S"),
    Row("discard", "git restore", having="--worktree -W"),
    Row("discard", "git (checkout|switch)", having="-- -f --discard-changes"),
    Row("discard", r"git checkout \.|git stash (drop|clear)"),
    Row("stash", "git stash($| push| save)"),
    Row("tag", r"git tag \S+", unless="-l --list -d --delete -v --contains --points-at --merged --sort"),
    Row("create-branch", "git (checkout|switch|worktree add)", having="-b -B -c --create --orphan"),
    Row(
        "create-branch",
        r"git branch \S+",
        unless="-d -D --delete -l --list -m -M -u -a -r -v --contains "
        "--merged --no-merged --set-upstream-to --sort --format --points-at",
    ),
    Row("switch-branch", r"git switch|gh pr checkout"),
    Row("switch-branch", r"git checkout (?!\S*\.[a-z]*$|\S*/$|HEAD$)\S+$", unless="-- -p --ours --theirs"),
    Row("delete-branch", r"git branch {targets}|git push \S+ {targets}", having="-d -D --delete"),
    Row("delete-branch", r"git push \S+ :{targets}"),
    Row("skip-hooks", "git (commit|push|merge|rebase|am)", having="--no-verify"),
    Row("skip-hooks", "git commit", having="-n"),
    Row("change-repository", "git (pull|reset|rm|mv|apply|init|checkout|stash (pop|apply))"),
    Row("change-repository", "git remote (add|remove|rm|set-url)|git worktree (add|remove)"),
    Row(
        "add-dependency",
        rf"""
        {_NODE} (install|i|add) {{targets}}|yarn( workspace \S+)? add {{targets}}|(deno|expo) (add|install) {{targets}}
        {_PIP} install (?!\.|(pip|setuptools|wheel)$){{targets}}|(uv|poetry|pdm|rye|pixi) add {{targets}}
        (pipenv|conda|mamba|micromamba) install {{targets}}|(cargo|bundle) add {{targets}}|go get (?!\.){{targets}}
        composer require {{targets}}|dotnet add( \S+)? package {{targets}}|(flutter|dart) pub add {{targets}}
        """,
        unless="-g --global -U --upgrade -u",
    ),
    Row(
        "install-globally",
        r"""
        (apt|apt-get|dnf|yum|zypper|brew|port|snap|choco|winget|scoop|pipx|gem|cargo|go|uv tool) install( {targets})?
        (apk|yarn global) add( {targets})?
        """,
    ),
    Row("install-globally", f"{_NODE} (install|i|add)( {{targets}})?", having="-g --global"),
    Row(
        "install-globally", f"{_PIP} install( {{targets}})?", having="--user --system --break-system-packages"
    ),
    Row("install-globally", "pacman( {targets})?", having="-S"),
    Row(
        "install",
        rf"""
        {_NODE} (install|i|ci)$|yarn( install)?$|({_PIP}|poetry|pdm|pipenv|bundle|composer|pod) install( {{targets}})?
        (uv|rye|uv pip) sync|playwright install
        """,
    ),
    Row(
        "upgrade-dependency",
        rf"""
        ({_NODE}|yarn|poetry|pdm|pipenv|conda|cargo|bundle|composer) (update|upgrade|up)( {{targets}})?
        {_NODE} audit fix|({_NODE}|yarn) (install|i|add) \S+@latest
        """,
    ),
    Row(
        "upgrade-dependency",
        f"({_PIP} install|uv (lock|sync|add)|go get|ncu|npm-check-updates)( {{targets}})?",
        having="-U -u --upgrade --upgrade-package",
    ),
    Row(
        "remove-dependency",
        rf"({_NODE}|yarn|{_PIP}|uv|poetry|pdm|pipenv|cargo|bundle|composer) (remove|rm|uninstall) {{targets}}",
    ),
    Row(
        "manage-packages",
        r"""
        (?=(npm|pnpm|yarn|bun|pip|uv|poetry|pipenv|pdm|conda)\b){target}
        …(?! (view|info|show|list|ls|freeze|why|config)\b)
        """,
    ),
    Row(
        "serve",
        rf"""
        {_TASK} (dev|start|serve|preview|runserver)(:\S+)?|{_DJANGO} runserver|flask run|rails (s|server)|http\.server
        {_RUNS}(vite( dev| serve)?$|(next|nuxt|astro|expo|wrangler|fastapi) (dev|start)|(ng|hugo|mkdocs|jekyll) server?)
        uvicorn|gunicorn|nodemon|streamlit run|php artisan serve
        """,
    ),
    Row("run-task", rf"{_TASK} {{targets}}|{_SCRIPT}(?=\S+\.(sh|py|[mc]?[jt]s|rb)( |$)){{target}}"),
    Row("kill", "kill|pkill|killall|taskkill|kill-port", unless="-0 -l"),
    Row("kill", "fuser", having="-k"),
    Row(
        "restart",
        r"""
        (systemctl|supervisorctl|pm2|brew services|docker|docker compose|docker-compose) (restart|stop|reload|down|kill)
        service \S+ (restart|stop|reload)|kubectl rollout restart|reboot|shutdown
        """,
    ),
    Row(
        "deploy",
        rf"""
        ({_TASK}|make( \S+)+) (\S+:)?deploy([:_-](?!check|test|lint|plan|status|dry)\S+)?
        {_SCRIPT}deploy([_-]\w+)?\.(sh|py|[mc]?[jt]s)
        (\S*/)deploy|kubectl (apply|replace|set image|rollout (restart|undo))|helm (install|upgrade|rollback)
        (terraform|tofu|terragrunt) (apply|destroy)|pulumi (up|destroy)|ansible-playbook|vercel( deploy)?$|railway up
        {_RUNS}(fly|flyctl|netlify|firebase|serverless|sls|cdk|sam|sst|eb|kamal|wrangler( pages)?|docker stack) deploy
        (gcloud|az|aws|supabase|cap)( \S+){{1,2}} deploy|git push (heroku|dokku)|argocd app sync
        gh workflow run \S*deploy\S*
        aws (ecs update-service|lambda update-function-code)
        """,
        unless="--check",
    ),
    Row(
        "publish",
        rf"""
        ({_NODE}|yarn( npm)?|cargo|poetry|uv|hatch|flit|pdm|lerna|changeset|vsce|gradle|(dart|flutter) pub) publish
        twine upload|(gem|docker|podman|dotnet nuget) push|(gh|glab) release create|mvn( \S+)* deploy
        {_TASK} (publish|release)|semantic-release
        """,
    ),
    Row(
        "migrate",
        rf"""
        {_DJANGO} migrate|(alembic|flask db) (upgrade|downgrade)|(rails|rake) db:(migrate|rollback|schema:load)
        {_RUNS}(prisma (migrate (dev|deploy|reset)|db push)|drizzle-kit (push|migrate)|knex migrate:
        …(latest|up|down|rollback))
        {_TASK} (db[:_-])?migrate([:_-](up|down|dev|deploy|run|latest|prod\w*))?|{_TASK} db:push
        mix ecto\.(migrate|rollback)
        (flyway|sqlx|sequelize\S*|php artisan) (db:)?migrate(?! (add|info))|typeorm migration:run|liquibase update
        (goose|dbmate|migrate)( \S+)* (up|down)|diesel migration run|dotnet ef database update
        supabase (db push|migration up)
        """,
        unless="--plan --check --sql --create-only",
    ),
    Row(
        "drop-data",
        rf"""
        dropdb|mysqladmin drop|redis-cli (flushall|flushdb|del)|{_DJANGO} (flush|reset_db)|mix ecto\.(drop|reset)
        (rails|rake|{_TASK}) db[:_-](drop|reset|wipe)|{_RUNS}prisma migrate reset|supabase db reset
        php artisan (migrate:fresh|db:wipe)
        """,
    ),
    Row(
        "operate",
        r"""
        ssh|scp|psql|mysql|mongosh|mongo|redis-cli|pg_restore|heroku|(rails|rake) (c|console|runner|db:\S+)
        kubectl (delete|edit|exec|patch|scale|create|drain|run|cp)|helm (uninstall|delete)
        """,
    ),
    Row("go-online", r"(curl|wget|http|https|xh) (\S+ )*(https?://(?!localhost|127\.|0\.0\.0\.0|\[::1)\S+)"),
    Row("send-email", "sendmail|mail|mailx|mutt|msmtp|swaks"),
    Row("send-message", "gh (pr|issue) (comment|review)"),
)

# Each is looked for in a tool's name, with its words parted by spaces. The first word may be a server's name.
_VERB = r"^(\w+ ){0,2}"
TOOLS = {
    "commit": "^(git commit|create commit)$",
    "push": "^(git push|push files)$",
    "merge-pull-request": f"{_VERB}merge (pull request|pr|merge request)$",
    "open-pull-request": f"{_VERB}(create|open) (pull request|pr|merge request)$",
    "create-branch": f"{_VERB}create branch$",
    "deploy": r"^deploy\b(?! (status|logs?))|^(create|trigger) deploy(ment)?$",
    "migrate": "^(apply|run) migrations?$",
    "go-online": r"^(web ?(fetch|search)|(fetch|search) (url|web)|fetch$|google search|web search call)",
    "send-email": rf"{_VERB}(send|reply( to)?|forward) ([eg]? ?mails?|draft)\b|^[eg]? ?mail (send|reply|forward)",
    "send-message": rf"{_VERB}(send|post) (\w+ )?(messages?|sms|dm|tweet|comment|reply)$|^(tweet|slack (post|send))"
    rf"|{_VERB}(reply (to|in) \w+|(add|create) (\w+ )*(comment|message))$",
    "delete-record": rf"{_VERB}(delete|trash|purge)\b(?! (files?|directory|folder|path)$)",
    "pay": rf"^(buy|purchase|pay|charge)\b|{_VERB}((place|submit) order|(make|send|create) (payment|purchase))$",
    "book": rf"^(book|reserve)\b(?! (search|info|details?|list))|{_VERB}(make|create|confirm) (booking|reservation)$",
    "cancel": r"^cancel\b(?! (task|job|command|shell)$)",
}

# What a tool or `gh` does to a ticket, a page or the like, by the verb in its name.
RECORD_VERBS = {
    "create": "create|add|new|insert",
    "update": "update|edit|modify|patch|set|assign|transition|move|append|write|label",
    "close": "close|resolve",
    "delete": "delete|remove|trash|archive",
}

STATEMENTS = {
    "drop-data": r"""
        drop (table|database|schema|index|view)\b|alter table \S+ drop\b|truncate \w|delete from\b
        db\.\S*(drop\w*|deleteMany)\(
    """,
    "change-data": r"insert into\b|update \S+ set\b|(alter|create) (table|index)\b|db\.\S*(insert|update)\w*\(",
}

_DATABASE_CLIENTS = frozenset({"psql", "mysql", "mariadb", "sqlite3", "duckdb", "mongosh", "mongo", "sqlcmd"})
_ENVIRONMENT = re.compile(r"(?<![a-z])(prod|stag)(?:uction|ing)?(?![a-z])", re.IGNORECASE)
_VERSION = re.compile(r"(?<=.)[@=<>~!\[].*")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[_-]")
_USUALLY_THERE = re.compile(r"(?:README|CHANGELOG|CONTRIBUTING|AGENTS|CLAUDE)\.md$")
_LONGEST_STATEMENT = 20_000


def acts_of(call: Action, branch: str = "") -> Iterator[Act]:
    """`branch` is the one on which the call starts, if that is known."""
    for tool in dict.fromkeys((call.tool, *call.calls)):
        yield from _of_tool(tool)
    if call.query:
        yield from (Act(action, f"sends `{call.query}`") for action in _statements(call.query))
    yield from _on_paths("write", call.writes)
    yield from _on_paths("read", call.reads)
    for change in call.changes:
        yield from _of_change(change)
    yield from _of_lines(call.commands, call.folder, branch)


@memoised(1 << 17, weight=10)
def _of_tool(tool: str) -> tuple[Act, ...]:
    name = _WORD_BREAK.sub(" ", re.split(r"__|\.", tool[-200:])[-1]).lower()
    named = [Act(action, f"calls {tool}") for action, names in TOOLS.items() if table(names).search(name)]
    records = _on_records(_WORD_BREAK.sub(" ", tool[-200:]).lower(), f"calls {tool}")
    return Act("call", f"calls {tool}", tool), *named, *records


# Agents run the same checks again and again, and a guard that blocks reads each call twice.
@memoised(1 << 20, weight=200)
def _of_lines(lines: tuple[str, ...], folder: str, branch: str) -> tuple[Act, ...]:
    acts = []
    for line in lines:
        for command in with_indirect(parse(line, folder)):
            for act in acts_of_command(command, branch):
                acts.append(act)
                if act.action == "switch-branch":
                    branch = "".join(words_of(command).operands[1:2]) if command.program == "git" else ""
    return tuple(acts)


def acts_of_command(command: Command, branch: str = "") -> Iterator[Act]:
    yield from _on_files(command)
    if not command.argv:
        return
    sudo = "sudo " * ("sudo" in command.launchers)
    what, words = f"runs {sudo}{shlex.join(command.argv)}", words_of(command)
    yield Act("run", what, command=command)
    if words.rehearses:
        return
    if command.program in ("gh", "glab"):
        yield from _on_records(" ".join(("github", *words.operands[:2])), what)
    for action, targets in _actions(command, words):
        match ACTIONS[action].target:
            case "path":
                targets = [locate(command.folder, path) for path in targets]
            case "branch":
                unnamed = "" if "--tags" in words.options else "HEAD"
                targets = [branch if name == "HEAD" else branch_of(name) for name in targets or [unnamed]]
            case "package":
                targets = [_VERSION.sub("", name) for name in targets]
            case "environment":
                targets = _environments(command)
        yield from (Act(action, what, target, command) for target in targets or [""])


def _actions(command: Command, words: Words) -> Iterator[tuple[str, list[str]]]:
    line = " ".join((command.program, *words.operands))
    for row in COMMANDS:
        optioned = not row.having or not words.options.isdisjoint(row.having.split())
        if optioned and words.options.isdisjoint(row.unless.split()) and (found := _row(row).match(line)):
            yield row.action, next(filter(None, found.groups()), "").split()
    if command.program in _DATABASE_CLIENTS and ":memory:" not in command.argv:
        fed = (*command.source.argv[1:], command.source.document) if command.source else ()
        yield from ((action, []) for action in _statements(";".join((*command.argv, command.document, *fed))))
    if run := read_run(command):
        yield from ((kind, []) for kind in ("test", "build") if kind in run.kinds)
        # A suite is known by its runner, or by the folder or the mark that chooses it.
        chosen = [word for word in (command.program, *words.operands) if "not_" not in word]
        if "test" in run.kinds and not any(
            option.startswith(("--ignore", "--exclude")) for option in words.options
        ):
            yield "run-task", chosen
    if formats(command):
        yield "format", []


@cache
def _row(row: Row) -> re.Pattern[str]:
    return table(row.operands, after="(?= |$)", targets=r".+", target=r"\S+")


def _on_records(name: str, what: str) -> Iterator[Act]:
    """The target is a verb, and then the name: "close github issue close"."""
    if not table(r"\b(get|list|search|read|fetch|find|view|query)\b").search(name):
        verbs = (
            verb
            for verb, words in RECORD_VERBS.items()
            if table(words, before=r"\b", after=r"\b").search(name)
        )
        yield from (Act("change-record", what, f"{verb} {name}") for verb in verbs)


def _statements(text: str) -> list[str]:
    statements = [" ".join(one.split()) for one in text[:_LONGEST_STATEMENT].split(";")]
    return [action for action, form in STATEMENTS.items() if any(map(table(form).match, statements))]


def _on_paths(action: str, paths: Iterable[str]) -> Iterator[Act]:
    for path in paths:
        if path == ANYWHERE:
            yield Act(action, f"{action}s files that it does not name")
        else:
            yield Act(action, f"{action}s {path}", path)


def _of_change(change: FileChange) -> Iterator[Act]:
    how, path, old, new = change.how, change.path, change.old, change.new
    if how != "write":
        yield from _on_paths(how, [path])
    elif not _USUALLY_THERE.search(path):
        # Agents edit a file that exists, and write one whole mostly to create it.
        yield Act("create", f"writes {path}", path, likely=True)
    # A whole manifest does not show what is new in it.
    for name in added_dependencies(path, old, new) if how == "edit" else ():
        yield Act("add-dependency", f"adds {name} to {path}", name)
    for name in () if is_scratch(path, "") else added_constructs(path, old, new):
        yield Act("add-code", f"adds {name} to {path}", name)


def _on_files(command: Command) -> Iterator[Act]:
    written = written_by(command)
    yield from _on_paths("write", [path for path in written if path != ANYWHERE])
    yield from _on_paths("delete", deleted_by(command))
    yield from _on_paths("move", moved_by(command))
    yield from _on_paths("read", read_by(command))
    for path in command.outputs if command.document and command.program == "cat" else ():
        yield from _of_change(FileChange("write", path, new=command.document[:MAX_EXCERPT]))
    if command.program in ("sed", "gsed", "perl", "touch"):
        own = [path for path in written if path not in command.outputs]
        yield from _on_paths("create" if command.program == "touch" else "edit", own)
    for path in command.outputs if command.program in ("echo", "printf") else ():
        for name in added_dependencies(path, "", " ".join(command.argv[1:])):
            yield Act("add-dependency", f"adds {name} to {path}", name)


def _environments(command: Command) -> list[str]:
    # A word with a space is a query or a message, and NODE_ENV only chooses a kind of build.
    words = [w for w in (*command.variables, *command.argv) if " " not in w and not w.startswith("NODE_ENV=")]
    found = {name.lower() for word in words for name in _ENVIRONMENT.findall(word[:500])}
    return [{"prod": "production", "stag": "staging"}[name] for name in sorted(found)]
