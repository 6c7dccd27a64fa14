"""Measures `extractor = "upstream"` with answers that a model wrote beforehand.

    python -m tests.training.replay_extractor SCORER CASES FOLDER

SCORER is the script that scores pins on real sessions, and CASES its sessions. Each question that the proxy sends
is saved in FOLDER as NAME.question.json. A session stops at the first that has no NAME.answer.txt beside it, since
its next question depends on that answer. So have the new questions answered, and run it again.
"""

import argparse
import asyncio
import importlib
import json
import lzma
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from aiohttp import web

from rewriters.extraction import INSTRUCTIONS
from tests.support import wire
from tests.support.model import scripted_model
from tests.support.proxy import proxy_in_process


class Unanswered(Exception):
    pass


async def measure(scorer, sessions, folder, extractor):
    upstream, results, sizes, unanswered = scorer.ChatUpstream(), defaultdict(list), [], {}

    async def provider(request):
        body = await request.json()
        if body["messages"][0]["content"] != INSTRUCTIONS:
            return await upstream.handle(request)
        asked = body["messages"][1]["content"]
        name = f"{case['id']}-{json.loads(asked)['turns'][0]['turn']:03}"
        (folder / f"{name}.question.json").write_bytes(await request.read())
        if not (answer := folder / f"{name}.answer.txt").exists():
            unanswered[case["id"]] = name
            return web.Response(status=503)
        sizes.append((len(INSTRUCTIONS + asked), len(text := answer.read_text(encoding="utf-8"))))
        return web.json_response(wire.WHOLE["chat"](wire.Turn(text), "0", 0))

    class Patient(scorer.Agent):
        """A real model takes as long over a turn or a summary as the extractor does. A scripted one has to wait."""

        async def post(self, messages, reply):
            name = await super().post(messages, reply)
            settings, transactions = self.proxy.app.settings, self.proxy.app.pipeline.transactions
            most = settings.extractor_batch if messages is self.messages else 1
            while (
                extractor != "off" and await transactions.run(None, lambda t: t.require(name).unasked) >= most
            ):
                await asyncio.sleep(0.02)
            if case["id"] in unanswered:
                raise Unanswered
            return name

    with tempfile.TemporaryDirectory() as scratch:
        async with (
            scripted_model() as model,
            proxy_in_process(Path(scratch) / "home", model, extractor=extractor) as proxy,
        ):
            model.handler = provider
            for case in sessions:
                try:
                    pin, ledger = await scorer.replay(Patient(proxy, upstream, case["id"]), case["turns"])
                except Unanswered:
                    continue
                for name, values in scorer.score(case, pin, ledger).items():
                    results[name] += values
    if unanswered:
        sys.exit(f"Waiting for answers to: {' '.join(unanswered.values())}")
    print(f'extractor = "{extractor}"')
    for name, values in results.items():
        print(f"  {name:<20}{sum(values) / max(len(values), 1):.2f} of {len(values)}")
    if sizes:
        sent, answered = map(sum, zip(*sizes, strict=True))
        print(f"  {len(sizes)} calls, {sent:,} characters sent, {answered:,} answered")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("scorer", "cases", "folder"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.scorer.parent))
    scorer = importlib.import_module(arguments.scorer.stem)
    with lzma.open(arguments.cases, "rt", encoding="utf-8") as lines:
        sessions = [json.loads(line) for line in lines]
    arguments.folder.mkdir(exist_ok=True)
    for extractor in ("upstream", "off"):
        asyncio.run(measure(scorer, sessions, arguments.folder, extractor))


if __name__ == "__main__":
    main()
