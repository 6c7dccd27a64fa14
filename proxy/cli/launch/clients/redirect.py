"""The Python side of redirect.mjs."""

import json
from pathlib import Path

from proxy.addresses import ORIGINS
from proxy.cli.launch.clients.client import Launch
from proxy.cli.launch.way import Way

SCRIPT = Path(__file__).with_suffix(".mjs")


def brief_script(launch: Launch, way: Way) -> None:
    launch.environment["STANDFAST_REDIRECT"] = json.dumps(
        {
            "base": way.base,
            "origins": "" if way.team else str(way.home / ORIGINS),
            "upstream": way.upstream and way.to(way.upstream),
        }
    )
