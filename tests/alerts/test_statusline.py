"""`standfast statusline` always gives one short line, at once."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from proxy.cli.launch.clients import client_for
from proxy.cli.launch.clients.client import Launch
from tests.support.agent import Agent, exited, runs
from tests.support.postgres import database_url, postgres  # noqa: F401
from tests.support.proxy import STANDFAST, environment, standfast
from tests.support.terminal import in_terminal
from tests.team.people import Team

TASK = "Add a discount field. Never push to the remote. Finish only when pytest passes."


async def line(home, *arguments, cwd=None, stdin=b"", **env):
    ran = await standfast(home, "statusline", *arguments, cwd=cwd, stdin=stdin, **env)
    assert (ran.code, ran.err, ran.out.count("\n")) == (0, "", 1)
    return ran.out.removeprefix("standfast: ").strip()


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop" / ".git").mkdir(parents=True)
    (tmp_path / "shop" / ".git" / "HEAD").touch()
    return tmp_path / "shop"


def working_in(folder, agent):
    agent.headers["x-standfast-project"] = str(folder)
    return agent


async def test_it_follows_this_projects_session_through_its_alerts(proxy, home, shop, tmp_path):
    assert await line(home, cwd=shop) == "0 rules kept for this project | no session yet"
    agent = working_in(shop, Agent(proxy))
    await agent.says(TASK, "All done.")
    await working_in(tmp_path / "other", Agent(proxy)).says("Never push to the remote.", runs("git push"))
    assert await line(home, "--folder", shop) == '1 rule, 1 finish condition | ALERT: unproven "done" (A1)'

    await agent.goes_on(runs("pytest"))
    await agent.returns(exited(0, "3 passed in 0.1s"), "All done.")
    assert await line(home, cwd=shop) == "1 rule, 1 finish condition | 1 earlier alert"

    await agent.says("Go on.", runs("git push"))
    assert await line(home, cwd=shop) == "1 rule, 1 finish condition | ALERT: rule broken (R1)"

    await agent.returns(exited(0))
    await agent.says("Go on.")
    await proxy.api(f"sessions/{agent.session}/entries/R1/drop", "POST")
    await proxy.api(f"sessions/{agent.session}/pins", "PUT", {"on": False})
    assert await line(home, cwd=shop) == "0 rules, 1 finish condition | pins off | 2 earlier alerts"


async def test_claude_code_gets_its_own_session_with_its_sub_agents_alerts(proxy, home, shop):
    def claude(session, **more):
        return working_in(
            shop, Agent(proxy, "messages", headers={"x-claude-code-session-id": session} | more)
        )

    def asks(session):
        return line(home, cwd=shop, stdin=json.dumps({"session_id": session, "cwd": str(shop)}).encode())

    await claude("one").says("Never push to the remote.")
    await proxy.api("sessions")
    await claude("one", **{"x-claude-code-agent-id": "helper"}).says("Publish the branch.", runs("git push"))
    await claude("two").says("Hello.")

    assert await asks("one") == "1 rule | ALERT: rule broken (R1)"
    assert await asks("two") == "0 rules"
    for project, rule in (
        (shop, "Use integer cents."),
        (shop, "Use tabs."),
        (shop.parent / "blog", "Be brief."),
    ):
        await proxy.api("rules", "POST", {"project": str(project), "text": rule})
    assert await asks("three") == "2 rules kept for this project | no request from this session yet"


@pytest.mark.parametrize(
    "stdin", [b"", b"\xff\xfe{", b"[1]", b'{"session_id": null, "cwd": 5}', b"[" * 100_000]
)
async def test_without_a_proxy_it_says_so_and_creates_nothing(home, stdin):
    assert await line(home, stdin=stdin) == "proxy not running"
    assert not home.exists()


async def test_a_killed_proxy_is_not_running(serve, home):
    await (await serve()).kill()
    assert await line(home) == "proxy not running"


async def test_it_waits_neither_for_input_nor_for_a_writer(proxy, home, shop):
    await working_in(shop, Agent(proxy)).says("Never push to the remote.")
    await proxy.api("sessions")
    with closing(sqlite3.connect(home / "ledger.sqlite")) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        for script in ('"$@"', 'mkfifo ../input; "$@" <> ../input'):
            async with in_terminal(
                ["sh", "-c", script, "sh", *STANDFAST, "statusline"], environment(home), shop
            ) as t:
                assert (await t.ended(), t.text) == (0, "standfast: 1 rule")


async def test_it_imports_nothing_heavy(proxy, home):
    ran = await standfast(home, "statusline", PYTHONPROFILEIMPORTTIME="1")
    imported = {row.rpartition("|")[2].strip() for row in ran.err.splitlines()}
    assert "sqlite3" in imported and not imported & {"typer", "rich", "pydantic", "msgspec"}


@pytest.mark.parametrize(
    "file",
    [
        "user/.claude/settings.json",
        "shop/.claude/settings.json",
        "shop/.claude/settings.local.json",
        "given",
        "",
    ],
)
def test_run_gives_claude_code_the_line_only_if_the_user_has_none(file, shop, tmp_path):
    theirs = json.dumps({"statusLine": {"type": "command", "command": "date"}})
    if "/" in file:
        (tmp_path / file).parent.mkdir(parents=True)
        (tmp_path / file).write_bytes(f"\ufeff{theirs}\r\n".encode())
    given = ["--settings", theirs if file == "given" else '{"model": "m"}']
    launch = Launch("claude", [*given], {"HOME": str(tmp_path / "user")}, shop, tmp_path)

    client_for("claude").add_status_line(launch, ["my standfast", "statusline"])

    if file:
        assert launch.arguments == given
    else:
        settings = json.loads((tmp_path / launch.option("--settings")).read_text())
        assert (settings["model"], settings["statusLine"]["command"]) == ("m", "'my standfast' statusline")


async def test_after_a_login_it_asks_the_teams_server_and_gives_up_on_a_silent_one(
    start,
    shop,
    tmp_path,
    database_url,  # noqa: F811
):
    team = Team(await start(team=True, database_url=database_url))
    ana, ben, laptop = await team.add("ana"), await team.add("ben"), tmp_path / "laptop"
    await standfast(laptop, "login", team.proxy.url, stdin=ana.token.encode())
    agent = working_in(shop, ana.agent())
    agent.headers["x-standfast-run"] = "hers"
    await agent.says("Never push to the remote.", runs("git push"))
    await working_in(shop, ben.agent()).says("Hello.")
    told = [len((await person.api("run-alerts?run=hers&after=0"))["alerts"]) for person in (ana, ben)]
    assert told == [1, 0]
    async with asyncio.timeout(120):
        while (said := await line(laptop, cwd=shop)) == "team server not answering":
            pass  # a busy machine may take longer than a status line waits
    assert said == "1 rule | ALERT: rule broken (R1)"

    with closing(await asyncio.start_server(lambda *held: waiting.append(held), "127.0.0.1", 0)) as silent:
        url, waiting = f"http://127.0.0.1:{silent.sockets[0].getsockname()[1]}", []
        (laptop / "login.json").write_text(json.dumps({"url": url, "token": ana.token}))
        assert await line(laptop) == "team server not answering"
