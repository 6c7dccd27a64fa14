"""A control line that went wrong gets help, and prose that starts with the name stays prose."""

import pytest

from ledger.contract.control import split
from tests.support.agent import Agent

MISTYPED = (
    *(
        "status",
        "Status?",
        "sessions --all",
        "show me the rules",
        "list rules",
        "/status",
        "--version",
        "?",
        "",
    ),
    *("dorp R3", "delete R1, R2", "frobnicate the thing", "off please", "continue", "contine latest", "状态"),
    *(
        "kepe Never push to main, whatever happens to be in it.",
        "remember that all of our prices are in cents",
    ),
)
PROSE = (
    "standfast is a proxy. Write its README.",
    "Standfast: a history of the regiment",
    "standfast: never push",
    "standfast: command not found",
    "standfast: 3 requests, 2 entries in force.",
    "standfast: off the top of my head, the name is too long",
    "standfast: deep changes are needed in how the relay handles streams",
    "standfast:\n  port: 7878\n  guard: block",
    "standfast: ^0.2.0",
    "Standfast: Release Notes\nPlease proofread them.",
    "standfast：这是一个代理，请为它写一份说明。",
    "The log says:\nstandfast: stopped",
)


@pytest.mark.parametrize("words", MISTYPED)
def test_a_mistyped_line_leaves_no_words_to_be_read(words):
    controls, rest = split(f"standfast: {words}")
    assert ([control.verb for control in controls], rest) == (["mistyped"], "")


@pytest.mark.parametrize("text", PROSE)
def test_prose_is_left_whole(text):
    assert split(text) == ([], text)


async def test_the_user_is_told_what_the_chat_understands(proxy):
    agent = Agent(proxy)
    pin = (await agent.says("Never push to main.\nstandfast: status")).pin
    assert "`standfast: status` line failed" in pin and "are for a terminal" in pin
    assert "Perhaps `standfast: drop` was meant" in (await agent.says("standfast: dorp R1")).pin
    assert "`continue latest`" in (await agent.says("standfast: help")).pin
    assert [entry["text"] for entry in await agent.entries()] == ["Never push to main."]
    assert await agent.alerts() == ["control", "control"]
