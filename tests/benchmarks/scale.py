"""How long answers take with 100,000 requests stored, against 1,000.

Run it with `python -m tests.benchmarks.scale`. `--memory` adds the peak memory of verify and an export.
"""

import asyncio
import re
import sys
import tempfile
import time
import tracemalloc
from contextlib import AsyncExitStack, closing
from pathlib import Path

import msgspec

from ledger.store.index import INDEXED
from ledger.store.records import Chain
from proxy.console.areas import PAGES
from proxy.console.security import KEY_HEADER
from proxy.home import open_database
from proxy.operations.access import Access
from proxy.operations.chain import audit_verify
from proxy.operations.export import audit_export
from proxy.terminal import timestamp
from tests.benchmarks.storage import work
from tests.support.model import scripted_model
from tests.support.proxy import TOKEN, proxy_in_process

SIZES = (1000, 100_000)
PER_SESSION = 50
APART = 3 * 3600
ROUNDS = 5
TARGET = 3


async def build_ledger(home, requests):
    """A ledger that verifies: one session played through the proxy, and copies of it, 3 hours apart, before it."""
    async with scripted_model() as model, proxy_in_process(home, model) as proxy:
        session, _, _ = await work(proxy, PER_SESSION, 200, 20)
    with closing(open_database(home)) as database, database.writing():
        rows = database.rows("SELECT kind, ref, body FROM records WHERE session = ? ORDER BY seq", (session,))
        played = [(kind, ref, re.split(r'(?<="at":)([\d.]+)', body)) for kind, ref, body in rows]
        listed = dict(
            zip(INDEXED, database.rows(f"SELECT {', '.join(INDEXED)} FROM sessions")[0], strict=True)
        )
        for back in range(requests // PER_SESSION - 1, 0, -1):
            _copy(database, played, listed, f"{back:012x}", back * APART)
    return session


def _copy(database, played, listed, session, seconds):
    chain = Chain(database, listed["updated"] / 1000 - seconds)
    for kind, ref, parts in played:
        body = parts.copy()
        body[1::2] = [str(float(at) - seconds) for at in parts[1::2]]
        chain.append(kind, session, "", ref, msgspec.Raw("".join(body).encode()))
    chain.flush()
    database.run(
        "INSERT INTO blobs SELECT ?, digest, data FROM blobs WHERE session = ?", (session, listed["id"])
    )
    row = listed | {"id": session} | {name: listed[name] - 1000 * seconds for name in ("created", "updated")}
    database.run(
        f"INSERT INTO sessions ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()]
    )


async def questions(proxy, session):
    """Each question's URL and headers."""
    request = (await proxy.api("audit/requests?limit=1"))["requests"][0]["id"]
    at = f"time={timestamp(time.time() - 2.5 * APART)}&rule=confirm+before+sending"
    assert (await proxy.api(f"audit/at?{at}"))["findings"]
    api = {
        "audit --at": f"audit/at?{at}",
        "audit": "audit/requests",
        "audit --until": "audit/requests?until=1d",
        "audit show": f"requests/{request}/diff",
        "report --since": "audit/report?since=1d",
        "sessions": "sessions?limit=20",
    }
    root, origin = f"{proxy.url}/_standfast", {"origin": proxy.url, KEY_HEADER: "none"}
    asked = {name: (f"{root}/api/{path}", {"authorization": f"Bearer {TOKEN}"}) for name, path in api.items()}
    async with proxy.http.post(f"{root}/sign-in", data={"token": TOKEN}, headers=origin) as reply:
        cookie = reply.headers["set-cookie"].partition(";")[0]
        headers = {"cookie": cookie, KEY_HEADER: (await reply.json())["key"]}
    values = {
        "session": session,
        "request": request,
        "entry": next(iter((await proxy.api(f"requests/{request}"))["carried"])),
    }
    for page in PAGES:
        path = re.sub(r"\{(\w+)[^}]*\}", lambda name: str(values.get(name[1], 1)), page)
        # Usage takes as long as its period has requests. `finding.py` measures that.
        asked[f"page {page}"] = (root + path + "?since=1d" * (page == "/usage"), headers)
    return asked


async def timed(proxy, url, headers):
    start = time.perf_counter()
    async with proxy.http.get(url, headers=headers) as reply:
        assert reply.status == 200, (url, await reply.text())
        await reply.read()
    return 1000 * (time.perf_counter() - start)


async def compare(homes):
    worst = 0
    async with AsyncExitStack() as stack:
        model, sides = await stack.enter_async_context(scripted_model()), []
        for home, size in zip(homes, SIZES, strict=True):
            session = await build_ledger(home, size)
            proxy = await stack.enter_async_context(proxy_in_process(home, model, retention_days=0))
            sides.append((proxy, await questions(proxy, session)))
        for name in sides[0][1]:
            rounds = [[await timed(proxy, *asked[name]) for proxy, asked in sides] for _ in range(ROUNDS)]
            small, large = map(min, zip(*rounds, strict=True))
            worst = max(worst, large / small)
            print(f"{name:48} {small:7.1f} ms {large:7.1f} ms {large / small:5.1f}x", flush=True)
    return worst


def peak_memory(home, stream):
    with closing(open_database(home)) as database:
        tracemalloc.start()
        for chunk in stream(Access(database, home)):
            assert b'"whole":false' not in chunk, chunk
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return f"{peak / 1e6:7.1f} MB"


def main():
    with tempfile.TemporaryDirectory() as folder:
        homes = [Path(folder, str(size)) for size in SIZES]
        worst = asyncio.run(compare(homes))
        for stream in (audit_verify, audit_export) if "--memory" in sys.argv else ():
            print(f"{stream.__name__:48}", *(peak_memory(home, stream) for home in homes), flush=True)
    sys.exit(worst > TARGET)


if __name__ == "__main__":
    main()
