"""`standfast demo`."""

import asyncio

from proxy.cli.output import console


def demo() -> None:
    """See what a model receives after a compaction, without standfast and with it.

    It runs offline against a scripted model, needs no key, and leaves your own ledger alone.
    """
    asyncio.run(_run())


async def _run() -> None:
    from proxy.demo.play import played

    async with played(console):
        console.print("\nTry it on your own agent: standfast run -- codex   (or: standfast serve)")
