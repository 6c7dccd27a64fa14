"""What a newcomer reads holds none of the names that are meant for programs, and explains the rest."""

import asyncio
import re

import httpx2
from typer.testing import CliRunner

from proxy.cli.commands import COMMANDS, app
from proxy.cli.demo.actors import Agent, ScriptedModel
from proxy.cli.demo.story import OPENING, SEQUEL

INTERNAL = re.compile(
    r"\b(native|said(?! that)|delta|scaffold|items?|absent|acceptance|entry|entries|bindings?|harness|attest\w*"
    r"|survival|at risk|layers?|superseded|unsupported\w*|violation|missed_words)\b|<bool>|default: \(|<list\[",
    re.IGNORECASE,
)
COINED = ("pin", "window", "contract", "gate", "guard")
# Commands and the values of flags keep their names: in backticks, in a list of choices, or where help lists them.
TYPED = re.compile(
    r"`[^`]*`|<[\w|]+\|[\w|]+>|\[[\w|]+\|[\w|]+\]|^│ [a-z]+ |Usage: standfast[a-z ]*", re.MULTILINE
)


def faults(printed):
    prose = TYPED.sub("", printed)
    used = [word for word in COINED if re.search(rf"\b{word}(s|ned)?\b", prose, re.IGNORECASE)]
    unexplained = [word for word in used if f"{word.capitalize()}: " not in prose]
    return [found[0] for found in INTERNAL.finditer(prose)] + unexplained


def pages_of_help(*path):
    page = CliRunner().invoke(app, [*path, "--help"], prog_name="standfast", env={"NO_COLOR": "1"})
    assert page.exit_code == 0, page.output
    yield " ".join(path), page.output
    listing = page.output.partition("─ Commands ─")[2]
    for name in re.findall(r"^│ ([a-z]+) ", listing, re.MULTILINE) if path else COMMANDS:
        yield from pages_of_help(*path, name)


def test_every_page_of_help_is_plain():
    pages = dict(pages_of_help())

    assert "audit show" in pages
    assert re.search(r"standfast \w+", pages[""].partition("Start with")[2])[0] == "standfast run"
    assert {name: faults(page) for name, page in pages.items() if faults(page)} == {}


async def test_the_main_commands_and_the_log_are_plain(serve):
    story = [*OPENING, *SEQUEL]
    async with ScriptedModel(story).serving() as upstream:
        proxy = await serve("--upstream", upstream)
        async with httpx2.AsyncClient(base_url=proxy.url, timeout=None) as client:
            agent = Agent(client)
            await agent.play(story[:-2])
            await proxy.cli("pin", "--off")
            await agent.play(story[-2:])
    commands = (
        *("status", "show --all", "contract", "contract why A1", "contract why R2", "diagnose", "report"),
        *(
            "history windows",
            "history search discount --role user",
            "audit",
            "audit --rule pytest",
            "audit show",
        ),
    )
    ran = await asyncio.gather(*(proxy.cli(*command.split(), COLUMNS="80") for command in commands))

    printed = {command: one.out for command, one in zip(commands, ran, strict=True)}
    assert all(printed.values())
    assert {name: faults(out) for name, out in printed.items() if faults(out)} == {}
    assert "ALERT" in proxy.log
    assert not INTERNAL.findall(proxy.log)
