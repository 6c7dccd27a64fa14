"""Brings each turn's session in step with the rules that are declared for it.

While nothing changes, a turn costs a `stat` for each file and a look at the entries.
"""

import os
from functools import lru_cache
from itertools import pairwise

from cachetools import LRUCache
from msgspec import json

from ledger.contract.bindings import Applying, Binding, applying_to
from ledger.contract.declared import Circumstances, Declared, reconcile
from ledger.contract.following import follow
from ledger.guards.describing import flaws
from ledger.prompt import Prompt, Thread
from ledger.sessions.entry import TEAM, USER
from ledger.sessions.events import ProjectSet
from ledger.sessions.session import Session
from ledger.store import declarations
from ledger.store.store import Transaction
from ledger.turns.request_view import RequestView
from proxy.pipeline.hooks.files import PolicyFile, Stamp, current_digest, stamp
from proxy.pipeline.hooks.keeping import obey_rules
from proxy.projects import project_of
from rewriters.request import Request

_NEVER_DECLARED = (0, 0)
_UNCOMMITTED = (-1, -1)
"""The chat has changed the rules in a transaction that may yet be rolled back, so the next turn reads them anew."""
_MOST_BYTES = 8 << 20
_BYTES_PER_RULE = 200
_BYTES_PER_SESSION = 3000
_MOST_MODELS = 1024
_LONGEST_NAME = 1000
_NOTHING = Applying()


class DeclaredRules:
    def __init__(self, policy: PolicyFile, *, watches_files: bool) -> None:
        """A team's server opens no adopted file or working folder: the path is a client's."""
        self._policy, self._watches_files = policy, watches_files
        self._revision = _NEVER_DECLARED
        self._team: tuple[Declared, ...] = ()
        self._bindings: dict[str, list[Binding]] = {}
        self._applying: dict[tuple[str, Circumstances], Applying] = {}
        self._bytes = 0
        self._models = LRUCache[str, str](_MOST_MODELS)

    def __call__(
        self, transaction: Transaction, session: Session, request: Request, view: RequestView
    ) -> None:
        prompt, now = request.prompt, transaction.now
        if self._watches_files and not session.located and (session.project or prompt.thread.folder):
            session.emit(_located(session, prompt.thread))
        obeyed = bool(view.typed) and obey_rules(transaction, session, prompt, view)
        self._refresh(transaction)
        if obeyed:
            self._revision = _UNCOMMITTED
        if _parent(transaction, session):
            self._follow_parents(transaction, session, prompt)
            return
        self._models[session.id] = prompt.model[:_LONGEST_NAME]
        applying = self._applying_to(transaction, session, prompt.model, prompt.client)
        reconcile(session, applying.wanted_by(session), now)
        if self._policy.problem:
            _alert_once(session, "policy", self._policy.problem, now)
        for binding in applying.files if self._watches_files else ():
            if (found := _digest(binding.path, stamp(binding.path))) != binding.digest:
                state = f"has changed (now {found[:8]})" if found else "is gone"
                message = (
                    f"{binding.path} {state}. The text that you adopted stays in force until you confirm "
                    f"with `standfast adopt`, or run `standfast adopt --remove {binding.id}`."
                )
                _alert_once(session, "adopted", message, now)

    def any_blocks(self, transaction: Transaction) -> bool:
        """Whether a policy has a rule with `block = true`, whatever its scope."""
        self._refresh(transaction)
        return any(rule.guard and rule.guard.block for rule in (*self._team, *self._policy.rules))

    def _follow_parents(self, transaction: Transaction, session: Session, prompt: Prompt) -> None:
        """A sub-agent's entries are its parent's, so a change must reach it that way."""
        line = [session]
        while parent := _parent(transaction, line[-1]):
            line.append(parent)
        root = line[-1]
        # Rules are scoped by the model that the user talks to, which only the root's own turns show.
        model = self._models.get(root.id) if root.windows.views else prompt.model
        if model is not None:
            applying = self._applying_to(transaction, root, model, prompt.client)
            reconcile(root, applying.wanted_by(root), transaction.now)
        for above, below in pairwise(reversed(line)):
            follow(below, above)

    def _refresh(self, transaction: Transaction) -> None:
        revision = transaction.fact(declarations.revision)
        if self._policy.refresh():
            self._applying = {}
        if revision != self._revision:
            self._team, self._revision = declarations.team_rules(transaction.database), revision
            self._clear_caches()

    def _applying_to(self, transaction: Transaction, session: Session, model: str, client: str) -> Applying:
        if self._revision == _NEVER_DECLARED and not self._policy.rules:
            return _NOTHING
        where = Circumstances(
            session.user, session.project[:_LONGEST_NAME], model[:_LONGEST_NAME], client, session.located
        )
        applying = self._applying.get((session.id, where))
        if applying and transaction.now < applying.until:
            return applying
        if self._bytes > _MOST_BYTES:
            self._clear_caches()
        if session.user not in self._bindings:
            self._bindings[session.user] = declarations.bindings(transaction.database, session.user)
            self._bytes += 3 * len(json.encode(self._bindings[session.user]))
        policies, own = {TEAM: self._team, USER: self._policy.rules}, self._bindings[session.user]
        applying = applying_to(session, where, policies, own, transaction.now)
        self._applying[session.id, where] = applying
        _warn_of_flaws(session, applying, transaction.now)
        self._bytes += _BYTES_PER_SESSION + _BYTES_PER_RULE * len(applying.rules)
        return applying

    def _clear_caches(self) -> None:
        self._bindings, self._applying, self._bytes = {}, {}, 0


@lru_cache(maxsize=2 * declarations.MAX_BINDINGS)
def _digest(path: str, seen: Stamp | None) -> str:
    """A file is read again only when its stamp changes."""
    return current_digest(path) if seen else ""


def _located(session: Session, thread: Thread) -> ProjectSet:
    """The client knows best where it works: `standfast run` names only the folder that it was started in."""
    named, own = project_of(session.project), project_of(thread.folder or thread.project)
    if not session.project:
        return ProjectSet(own.checkout or thread.folder, own)
    if os.path.isabs(own.folder) and os.path.isdir(own.folder):
        if own.root == named.root:
            return ProjectSet(session.project, own)
        if session.modes and session.modes.run and named.root not in own.roots:
            return ProjectSet(own.folder, own)
    return ProjectSet(session.project, named)


def _parent(transaction: Transaction, session: Session) -> Session | None:
    opened = session.opened
    return transaction.session(opened.parent) if opened.relation == "subagent" and opened.parent else None


def _warn_of_flaws(session: Session, applying: Applying, now: float) -> None:
    for origin, rule in applying.rules.items():
        for flaw in flaws(rule.guard) if rule.guard else ():
            _alert_once(session, "policy", f"A guard of {origin} can never match. {flaw}", now)


def _alert_once(session: Session, kind: str, message: str, now: float) -> None:
    if not any(alert.message == message for alert in reversed(session.alerts)):
        session.alert(kind, message, now)
