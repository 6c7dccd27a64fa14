import json
import sqlite3
from contextlib import closing

import pytest

from proxy.home import open_database
from proxy.operations.access import Access
from proxy.operations.chain import audit_verify


@pytest.fixture
def access(home):
    with closing(open_database(home)) as database:
        yield Access(database, home)


@pytest.fixture
def verify(access):
    return lambda head="": json.loads(list(audit_verify(access, head))[-1])


@pytest.fixture
def sql(access):
    """Runs a statement behind the ledger's back."""
    with closing(sqlite3.connect(access.database.where, isolation_level=None, timeout=30)) as connection:
        yield lambda statement, *values: connection.execute(statement, values).fetchall()
