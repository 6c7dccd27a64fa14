"""Tells the guards which git branch is checked out, so that a bare `git push` counts as one to that branch."""

import os

from ledger.project import Head
from ledger.sessions.session import Session
from ledger.store.store import Transaction
from ledger.turns.request_view import RequestView
from proxy.projects import branch_in, project_of
from rewriters.request import Request


def see_branch(transaction: Transaction, session: Session, request: Request, view: RequestView) -> None:
    """It reads the disk, so a team's server does without it."""
    if session.contract.guarded or session.contract.unread:
        session.work.head = head_of(session, request.prompt.thread.folder)


def head_of(session: Session, named: str = "") -> Head:
    """Wherever the agent's shell may stand must be on the one branch: some clients keep a `cd` between calls."""
    located = session.located
    if not (located and located.checkout):
        return Head()
    own = dict.fromkeys((".", session.project, located.folder, located.checkout))
    branch = branch_in(located.checkout)
    for folder in filter(None, (named, session.work.moved_to)):
        if (
            folder not in own
            and branch_in(project_of(os.path.join(located.folder, folder)).checkout) != branch
        ):
            return Head()
    return Head(branch, tuple(own))
