"""The vocabulary of actions. A new one is a row here, a row in `calls` and a row in `wording`.

The names are stored in ledgers, so none may change.
"""

from functools import cache
from typing import Literal, NamedTuple

Target = Literal[
    "", "path", "branch", "package", "environment", "program", "construct", "command", "tool", "name"
]


class Meaning(NamedTuple):
    words: str
    """It completes "The agent must not"."""
    target: Target = ""
    aimed: str = ""
    """The same words, with a place for the targets."""
    within: tuple[str, ...] = ()
    """The wider actions that it is a case of."""


ACTIONS = {
    "write": Meaning("change any file", "path", "write, move or delete {}"),
    "edit": Meaning("change a file that exists", "path", "change what exists in {}", ("write",)),
    "create": Meaning("create files", "path", "create {}", ("write",)),
    "delete": Meaning("delete files", "path", "delete {}", ("edit",)),
    "move": Meaning("move or rename files", "path", "move or rename {}", ("edit",)),
    "add-code": Meaning("add code", "construct", "add {} to code"),
    "read": Meaning("read files", "path", "read {}"),
    "change-repository": Meaning("change anything with git"),
    "stage": Meaning("stage files", "path", "stage or commit {} by name", ("change-repository",)),
    "commit": Meaning("commit", "branch", "commit on {}", ("change-repository",)),
    "amend": Meaning("amend a commit", within=("commit", "rewrite-history")),
    "push": Meaning("push", "branch", "push to {}", ("change-repository",)),
    "force-push": Meaning("force-push", "branch", "force-push to {}", ("push", "rewrite-history")),
    "rewrite-history": Meaning("rewrite git history", within=("change-repository",)),
    "rebase": Meaning("rebase", within=("rewrite-history",)),
    "merge": Meaning("merge", "branch", "merge into {}", ("change-repository",)),
    "merge-pull-request": Meaning("merge a pull request", within=("merge",)),
    "open-pull-request": Meaning("open a pull request"),
    "discard": Meaning("discard uncommitted work with git", within=("change-repository",)),
    "stash": Meaning("stash", within=("change-repository",)),
    "tag": Meaning("create a tag", within=("change-repository",)),
    "create-branch": Meaning("create a branch", within=("change-repository",)),
    "switch-branch": Meaning("switch branches", within=("change-repository",)),
    "delete-branch": Meaning("delete a branch", "branch", "delete the branch {}", ("change-repository",)),
    "skip-hooks": Meaning("skip git's hooks"),
    "install": Meaning("install anything", "package", "install {}"),
    "add-dependency": Meaning("add a dependency", "package", "add the dependency {}", ("install",)),
    "upgrade-dependency": Meaning("upgrade a dependency", "package", "upgrade {}"),
    "remove-dependency": Meaning("remove a dependency", "package", "remove the dependency {}"),
    "install-globally": Meaning("install globally", "package", "install {} globally", ("install",)),
    "manage-packages": Meaning("use a package manager", "program", "use {}"),
    "test": Meaning("run tests"),
    "build": Meaning("run a build"),
    "run-task": Meaning("run a script or a task", "name", "run a script, a task or tests named {}"),
    "format": Meaning("run a formatter"),
    "serve": Meaning("start a development server"),
    "kill": Meaning("kill a process"),
    "restart": Meaning("stop or restart a service"),
    "operate": Meaning("work on a server", "environment", "run anything that names {} as its target"),
    "deploy": Meaning("deploy", "environment", "deploy to {} by name", ("operate",)),
    "publish": Meaning("publish a package or a release"),
    "change-data": Meaning("change a database", "environment", "change a database in {}", ("operate",)),
    "migrate": Meaning("run migrations", "environment", "run migrations in {}", ("change-data",)),
    "drop-data": Meaning("drop or delete data", "environment", "drop or delete data in {}", ("change-data",)),
    "go-online": Meaning("fetch from the web or search it"),
    "send-message": Meaning("send or post a message"),
    "send-email": Meaning("send an email", within=("send-message",)),
    "delete-record": Meaning("delete anything with a tool"),
    "change-record": Meaning("change anything with a tool", "name", "use a tool to {}"),
    "pay": Meaning("buy or pay"),
    "book": Meaning("book or reserve", within=("pay",)),
    "cancel": Meaning("cancel anything with a tool"),
    "run": Meaning("run any command", "command", "run {}"),
    "call": Meaning("call any tool", "tool", "call {}"),
}


@cache
def widened(action: str) -> frozenset[str]:
    """The action, and all that it is a case of."""
    return frozenset({action}).union(*map(widened, ACTIONS[action].within))
