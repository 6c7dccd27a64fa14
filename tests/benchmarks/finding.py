"""Finding a session among 10,000, and adding up their 100,000 requests, on SQLite and PostgreSQL.

Each command is timed whole, against `standfast sessions --json`, which reads only one page of the list.
Half the sessions have one request, 40% have 4 turns of 3 requests, and 10% have 16. The user types lines of the
reader's training data, in English and Chinese. Each reply is 800 characters of the project's own pages and code.
Run it with `python -m tests.benchmarks.finding`.
"""

import asyncio
import random
import re
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from ledger.prompt import Usage, item
from ledger.sessions import events as ev
from ledger.sessions.entry import Entry
from ledger.store import backups
from ledger.store.finding.indexing import catch_up
from ledger.store.records import ReplyRecord, RequestRecord
from ledger.store.store import Store
from proxy.home import open_database
from tests.support.postgres import throwaway_postgres
from tests.support.proxy import ROOT, standfast

SESSIONS, DAYS, ROUNDS = 10_000, 90, 3
TURNS = (0, 0, 0, 0, 0, 4, 4, 4, 4, 16)
CLIENTS = (
    ("codex", "api.openai.com", "gpt-5"),
    ("claude-code", "api.anthropic.com", "claude-sonnet-4-5"),
    ("opencode", "localhost:11434", "our-own-model"),
)
TARGETS = {
    ("sessions",): 2,
    ("sessions", "--search", "nowhere-to-be-found"): 3,
    ("sessions", "--search", "the"): 3,
    ("sessions", "--search", "coupon field checkout"): 3,
    ("sessions", "--search", "数据库"): 3,
    ("sessions", "--model", "claude", "--project", "shop"): 3,
    ("usage", "--since", "7d ago"): 4,
    ("usage",): 12,
    ("usage", "--by", "session"): 12,
}


def build(database, sessions=SESSIONS):
    chance, store, now = random.Random(0), Store(database), time.time()
    training = "".join(path.read_text() for path in sorted((ROOT / "tests/data/training").glob("*.txt")))
    typed = [line for line in re.sub("⟦. |⟧", "", training).splitlines() if line]
    prose = "".join(
        path.read_text() for path in sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("ledger/**/*.py")])
    )
    for number in range(sessions):
        with store.transaction() as transaction:
            transaction.now = now - DAYS * 86400 * (1 - number / sessions)
            starts = (chance.randrange(len(prose)) for _ in range(chance.choice(TURNS) or 1))
            turns = [(chance.choice(typed), prose[start : start + 800]) for start in starts]
            play(transaction, turns, chance)


def play(transaction, turns, chance):
    session, at, (client, host, model) = transaction.create(), transaction.now, chance.choice(CLIENTS)
    session.emit(ev.SessionOpened("", client, at))
    session.emit(ev.ProjectSet(f"/srv/work/{chance.choice(('shop', 'blog', 'billing'))}"))
    for turn, (words, reply) in enumerate(turns, 1):
        (place,) = session.add_items([item("user", words)])
        session.emit(ev.EntryAdded(Entry(f"S{turn}", "said", words[:300], at, item=place, turn=turn)))
        for step in range(3 if turns[1:] else 1):
            if step:
                session.add_items(
                    [item("call", "ls", tool="bash"), item("result", chance.randbytes(99).hex())]
                )
            session.emit(ev.Requested(at))
            request = RequestRecord("turn", 0, client, "chat", "http", "/v1/chat/completions", host, model)
            usage = Usage(length := chance.randint(5000, 250_000), length * 4 // 5, chance.randint(50, 2000))
            transaction.record("request", session, session.requests, request)
            transaction.record("reply", session, session.requests, ReplyRecord(200, "complete", usage=usage))
        session.add_items([item("assistant", reply)])


async def seconds(home, url, command):
    started = time.perf_counter()
    ran = await standfast(home, *command, STANDFAST_DATABASE_URL=url)
    assert ran.code == 0, ran.err
    return time.perf_counter() - started


async def measure(home, url):
    with closing(open_database(home, url)) as database:
        started = time.perf_counter()
        list(catch_up(database))
        took = time.perf_counter() - started
        ((size,),) = database.rows("SELECT SUM(LENGTH(words)) FROM session_words")
        ((requests,),) = database.rows("SELECT SUM(requests) FROM sessions")
    print(f"{'PostgreSQL' if url else 'SQLite'}: {requests:,} requests.", end=" ")
    print(f"The first indexing took {took:.1f} s, for {size / 1e6:.0f} million characters.")
    met = True
    for command, target in TARGETS.items():
        rounds = [
            [await seconds(home, url, c) for c in (("sessions", "--json"), command)] for _ in range(ROUNDS)
        ]
        plain, took = map(min, zip(*rounds, strict=True))
        print(f"  {' '.join(command):44} {took:5.2f} s {took / plain:5.1f}x (at most {target}x)", flush=True)
        met &= took / plain <= target
    return met


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        throwaway_postgres() as postgres,
        postgres.database() as url,
    ):
        homes = {"": Path(folder, "sqlite"), url: Path(folder, "postgresql")}
        with closing(open_database(homes[""])) as source, closing(open_database(homes[url], url)) as target:
            build(source)
            backups.copy(source, target)
        met = [asyncio.run(measure(home, address)) for address, home in homes.items()]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
