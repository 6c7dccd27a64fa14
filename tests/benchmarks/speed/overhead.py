"""Milliseconds that standfast adds to a reply, beside nginx, bare mitmproxy and LiteLLM."""

import asyncio
import ssl
import time
from contextlib import AsyncExitStack
from statistics import median
from unittest.mock import patch

import pytest

from certs import ensure_server_certificate
from tests.benchmarks.speed import peers
from tests.benchmarks.speed.client import Client, SocketClient, check_pinned, connections
from tests.benchmarks.speed.figures import Table, in_turns, p95
from tests.benchmarks.speed.upstream import PACE, upstream
from tests.support import parts
from tests.support import proxy as support

SIZES = {"40 KB": 40_000, "400 KB": 400_000, "4 MB": 4_000_000}
ROUNDS = {"40 KB": 40, "400 KB": 40, "4 MB": 12}
MOST_OF_LITELLM = {"40 KB": 1 / 6, "400 KB": 1 / 8, "4 MB": 1 / 8}
PROXIES = ("nginx", "mitmproxy", "LiteLLM", "standfast")
RIVALS = ("mitmproxy", "LiteLLM")


def report(table, label, figures, targets=(None, None)):
    """One row: the direct figure, what each proxy adds to it, and standfast's share of what its rivals add."""
    added = {name: value - figures["direct"] for name, value in figures.items()}
    ratios = [
        table.ratio(added["standfast"], added[rival], most) if rival in added else None
        for rival, most in zip(RIVALS, targets, strict=True)
    ]
    table.add(label, figures["direct"], *map(added.get, PROXIES), *ratios)


async def race(hops, clients, size, rounds):
    """Each client's timings, in a window of this size."""
    timings = {name: [] for name in clients}
    for client in clients.values():
        await client.begin(size)
    for name in in_turns(clients, rounds):
        await asyncio.sleep(
            0.005
        )  # What the last proxy does after its reply must not count against this one.
        timings[name].append(await clients[name].step())
    await check_pinned(hops["standfast"], clients["standfast"])
    for client in clients.values():
        await client.close()
    return timings


def first_bytes(timings):
    return {name: median(timing.first_byte for timing in each) for name, each in timings.items()}


async def after_restart(http, hops, size, times):
    """The next request of a session that was under way when its proxy was killed."""
    timings = {}
    for name, hop in hops.items():
        client, timings[name] = await Client(http, hop.url).begin(size), []
        deadline = time.monotonic() + 5
        while len(timings[name]) < times and time.monotonic() < deadline:
            if name != "direct":
                await hop.restart()
            async with connections() as client.http:
                timings[name].append(await client.step())
        if name == "standfast":
            await check_pinned(hop, client)
    return timings


async def intercepted(http, folder, programs, size, rounds):
    """TLS on both sides of a forward proxy, against TLS straight to the upstream."""
    issued = ensure_server_certificate(folder / "certificates", ["127.0.0.1"])
    ca = issued.authority.certificate
    async with AsyncExitStack() as stack:
        model = stack.enter_context(upstream(issued.key_and_certificate))
        stack.enter_context(
            patch.object(support, "STANDFAST", [parts.python_with_mitmproxy(), "-m", "proxy"])
        )
        proxy = await stack.enter_async_context(
            support.proxy_process(
                folder / "tls", model, "--intercept-port", "0", STANDFAST_UPSTREAM_CA=str(ca)
            )
        )
        port, own_ca = (await proxy.logged(r"HTTPS_PROXY=\S+:(\d+) and trust (\S+)")).groups()
        routes = {"direct": (None, ca), "standfast": (f"http://127.0.0.1:{port}", own_ca)}
        if program := programs.get("mitmproxy"):
            home = folder / "forward"
            bare = await stack.enter_async_context(peers.peer("mitmproxy", program, home, model.url, ca=ca))
            routes["mitmproxy"] = (bare.url, home / "mitmproxy-ca-cert.pem")
        clients = {
            name: Client(http, model.url, proxy=via, ssl=ssl.create_default_context(cafile=trusted))
            for name, (via, trusted) in routes.items()
        }
        return await race({"standfast": proxy}, clients, size, rounds)


async def measure(folder, options):
    programs, quick = peers.installed(options.bin), options.quick
    for name in sorted(peers.PROGRAMS.keys() - programs.keys()):
        print(f"{name} was not found, so nothing is held against it. Name its folder with --bin.\n")
    table = Table("Case", "direct", *(f"+ {name}" for name in PROXIES), *(f"of {name}" for name in RIVALS))
    labels, usual = (["40 KB"], "40 KB") if quick else (SIZES, "400 KB")
    rounds = dict.fromkeys(ROUNDS, 5) if quick else ROUNDS
    async with AsyncExitStack() as stack:
        model = stack.enter_context(upstream())
        hops = {"direct": model}
        hops["standfast"] = await stack.enter_async_context(support.proxy_process(folder / "home", model))
        for name, program in programs.items():
            hops[name] = await stack.enter_async_context(peers.peer(name, program, folder / name, model.url))
        http = await stack.enter_async_context(connections())

        def clients(kind=Client, **how):
            return {name: kind(http, hop.url, **how) for name, hop in hops.items()}

        for dialect in ("responses", "chat"):
            for label in labels:
                timings = await race(hops, clients(dialect=dialect), SIZES[label], rounds[label])
                targets = (1, MOST_OF_LITELLM[label])
                report(table, f"{dialect.title()} SSE, {label}", first_bytes(timings), targets)
        sockets = clients(SocketClient)
        sockets.pop("LiteLLM", None)  # It opens a WebSocket only to an upstream with TLS.
        timings = await race(hops, sockets, SIZES[usual], rounds[usual])
        report(table, f"WebSocket, {usual} window", first_bytes(timings))
        wholes = {name: median(timing.whole for timing in each) for name, each in timings.items()}
        report(table, "WebSocket, to the last event", wholes)
        try:
            timings = await intercepted(http, folder, programs, SIZES[usual], rounds[usual])
            report(table, f"Interception, {usual}", first_bytes(timings))
        except pytest.skip.Exception as missing:
            print(f"Interception was not measured: {missing}. `make tools` installs it.\n")
        timings = await race(hops, clients(model="paced"), 0, 1 if quick else 3)
        for label, each, rank in (
            ("Transit of a chunk", "transits", median),
            (f"Gap between chunks sent {PACE * 1000:.0f} ms apart, p95", "gaps", p95),
        ):
            figures = {name: rank([ms for t in timings[name] for ms in getattr(t, each)]) for name in timings}
            report(table, label, figures)
        timings = await after_restart(http, hops, SIZES[usual], 1 if quick else 3)
        report(table, f"First request after a restart, {usual}", first_bytes(timings))
    return [table]
