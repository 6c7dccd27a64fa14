"""What searching costs on a large session: `python -m tests.benchmarks.search [DATABASE_URL]`.

Times are CPU time of this process, the best of three, beside a plain search of the same text in memory.
"""

import random
import sys
import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from ledger.prompt import item
from ledger.sessions.events import SessionOpened, WindowOpened
from ledger.store.store import Store
from ledger.turns.request_view import RequestView
from proxy.home import open_database
from proxy.operations.access import Access
from proxy.operations.history import read_item, search_history
from proxy.pipeline.hooks.recovery import point

RESULT_CHARACTERS = 10_000
HUGE_CHARACTERS = 50_000_000
CALLS_PER_WINDOW = 100


def log_lines(chance, characters):
    words = ("INFO", "WARN", "worker", "order", "retry", "cache", "/srv/app/orders.py", "timeout")
    lines = (
        f"09:26:{chance.random() * 60:09.6f} req-{chance.getrandbits(32):08x} {' '.join(chance.choices(words, k=6))}\n"
        for _ in range(characters // 50)
    )
    return "".join(lines)[:characters]


def fill(store, results):
    with store.transaction() as transaction:
        session = transaction.create()
        session.emit(SessionOpened("", "generic", time.time()))
    for number, text in enumerate(results, 1):
        with store.transaction() as transaction:
            session, name = transaction.require(session.id), f"call_{number}"
            call = item("call", f'{{"command": "tail log.{number}"}}', call_id=name, tool="bash")
            session.add_items([call, item("result", text, call_id=name)])
            if number % CALLS_PER_WINDOW == 0:
                session.emit(
                    WindowOpened(
                        session.windows.number + 1, "summary", time.time(), len(session.archive.keys)
                    )
                )
    return session.id


def best(work):
    def once():
        began = time.process_time()
        work()
        return (time.process_time() - began) * 1000

    return min(once() for _ in range(3))


def peak(work):
    tracemalloc.start()
    work()
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return megabytes


def measure(name, access, session, text):
    def miss():
        assert not search_history(access, session, "req-absent")

    scan, plain = best(miss), best(lambda: "req-absent" in text.lower())
    read = best(lambda: read_item(access, session, 1, 5000, 5100))
    print(
        f"{name}: no hit {scan:.0f} ms ({scan / plain:.1f}x plain), peak {peak(miss):.1f} MB; read {read:.0f} ms"
    )


def main():
    text = log_lines(random.Random(1), HUGE_CHARACTERS)
    results = (text[start : start + RESULT_CHARACTERS] for start in range(0, len(text), RESULT_CHARACTERS))
    with TemporaryDirectory() as folder:
        database = open_database(Path(folder), *sys.argv[1:2])
        store, access = Store(database), Access(database, Path(folder))
        long = fill(store, results)
        measure(f"{2 * len(text) // RESULT_CHARACTERS:,} items, 50 MB", access, long, text)
        measure("one item, 50 MB", access, fill(store, [text]), text)

        # The worst turn for a pointer pin: six names, none of them anywhere.
        request_view = RequestView([], typed=" ".join(f"req-absent{number}0" for number in range(6)))
        request = SimpleNamespace(prompt=SimpleNamespace(items=[]))
        with store.transaction() as transaction:
            session = transaction.require(long)
            print(
                f"pointer pin, worst turn: {best(lambda: point(transaction, session, request, request_view)):.1f} ms"
            )
        database.close()


if __name__ == "__main__":
    main()
