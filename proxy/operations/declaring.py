"""A session takes up a changed policy only with its next turn. These look ahead to that, on a copy."""

import time
from contextlib import suppress

from ledger.contract.bindings import applying_to
from ledger.contract.declared import Circumstances, reconcile
from ledger.contract.following import follow
from ledger.errors import NotAllowed, NotFound
from ledger.sessions.entry import TEAM, USER
from ledger.sessions.session import Session
from ledger.store import declarations
from ledger.store.audit import queries
from proxy import settings
from proxy.home import SetupError
from proxy.operations.access import Access
from proxy.pipeline.hooks.files import PolicyFile
from proxy.presence import settings_in_use


def declare(access: Access, chosen: settings.Settings, session: Session, model: str, now: float) -> None:
    """Give this copy of a session the declared rules that its next turn would get."""
    policies = {TEAM: declarations.team_rules(access.database), USER: PolicyFile(chosen).rules}
    where = Circumstances(session.user, session.project, model, session.opened.client, session.located)
    bindings = declarations.bindings(access.database, session.user)
    reconcile(session, applying_to(session, where, policies, bindings, now).wanted_by(session), now)


def as_at_next_turn(access: Access, session_id: str) -> Session:
    session = access.read(session_id)
    # A server keeps the last good policy while its file is broken, and so does the session as it stands.
    with suppress(SetupError, NotAllowed, NotFound):
        if session.opened.relation == "subagent" and session.opened.parent:
            follow(session, as_at_next_turn(access, session.opened.parent))
        else:
            chosen = access.settings or settings_in_use(access.home, "policy")
            declare(access, chosen, session, queries.model_last(access.database, session.id), time.time())
    return session
