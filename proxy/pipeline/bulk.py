"""Admits a request with megabytes of news, or many turns to read, while all other requests go on.

Reading a long history and compressing it can take seconds, and the ledger has one writer at a time. So the
session is lent out of the store for that work, its content is stored in small transactions, and a last one
commits what it taught. Content that a crash leaves behind belongs to a session, and is erased with it.
"""

import time
from functools import partial

from ledger.store.database import Database
from ledger.store.loading import Loaded
from ledger.store.records import Recipe
from ledger.store.store import Transaction
from ledger.turns.request_view import RequestView
from proxy.pipeline.admission import Admission
from proxy.pipeline.attempt import Attempt
from proxy.pipeline.recording import record_request
from proxy.pipeline.transactions import TransactionRunner

BULK_BYTES = 1 << 20
_BYTES_AT_ONCE = 1 << 19


async def admit_bulk(
    transactions: TransactionRunner, admission: Admission, lent: Loaded | None = None
) -> Attempt:
    user = admission.client.user
    lent = lent or await transactions.run(user, lambda work: work.lend(admission.place(work)), heavy=True)
    try:
        taken = await transactions.aside(partial(_take, admission, lent))
        while await transactions.run(user, lambda work: work.store_ahead(lent, _BYTES_AT_ONCE), heavy=True):
            pass
        return await transactions.run(user, partial(_finish, admission, lent, *taken), heavy=True)
    except Exception:
        await transactions.give_up(lent)
        raise


def _take(admission: Admission, lent: Loaded, database: Database) -> tuple[RequestView, Recipe]:
    request_view = admission.take(lent.session, database, time.time())
    body = lent.blobs.put_body(admission.request.pieces())
    lent.pack()
    return request_view, body


def _finish(
    admission: Admission,
    lent: Loaded,
    request_view: RequestView,
    body: Recipe | None,
    transaction: Transaction,
) -> Attempt:
    session = lent.session
    if not transaction.take_back(lent):
        # Another request or a command has changed the session, so this one is taken again, after it.
        session, body = transaction.session(session.id) or admission.place(transaction), None
        request_view = admission.take(session, transaction.database, transaction.now)
    return record_request(transaction, session, admission.plan(transaction, session, request_view), body)
