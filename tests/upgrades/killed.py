"""Opens a ledger, and sends itself SIGKILL after so many writes: python -m tests.upgrades.killed WHERE COUNT"""

import os
import signal
import sys
from itertools import count
from pathlib import Path


def open_until_killed(where, last):
    if "://" in where:
        from ledger.store.databases.postgres.database import PostgreSQL as Database
    else:
        from ledger.store.databases.sqlite import SQLite as Database

        where = Path(where)
    writes = count(1)

    class Doomed(Database):
        def run(self, *arguments):
            super().run(*arguments)
            self.written()

        def run_many(self, *arguments):
            super().run_many(*arguments)
            self.written()

        def written(self):
            if self.local:
                self.rows("PRAGMA cache_size = 1")  # so that uncommitted pages reach the disk
            if next(writes) == last:
                os.kill(os.getpid(), signal.SIGKILL)

    Doomed(where)


if __name__ == "__main__":
    open_until_killed(sys.argv[1], int(sys.argv[2]))
