"""The commands, as a person meets them."""

import os
import socket
import sqlite3
import stat

import pytest

from proxy.cli.commands import COMMANDS
from tests.support.agent import Agent
from tests.support.proxy import standfast

RULE = "Never edit migrations/."


def one_line(ran):
    assert ran.code != 0
    assert len(ran.err.strip().splitlines()) == 1, ran.err
    return ran.err


async def test_serve_prints_the_line_to_export_what_is_kept_and_then_what_matters(serve, home):
    proxy = await serve()
    agent = Agent(proxy)
    await agent.says(RULE)
    await agent.compacts()
    await agent.says("Carry on.")
    await proxy.logged("pinned R1")
    for words in (
        f"export OPENAI_BASE_URL={proxy.url}/v1",
        "30 days",
        "new session",
        "window 1: the history was summarised",
    ):
        assert words in proxy.log
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert not [path for path in home.rglob("*") if path.is_file() and path.stat().st_mode & 0o077]

    status = (await proxy.cli("status", "--json")).json
    assert (status["running"], status["carried"]) == (True, {"R1": "pinned", "S1": "native"})
    await proxy.kill()
    assert "not running" in (await proxy.cli("status")).out


async def test_show_takes_the_latest_session_a_prefix_or_a_name_and_prints_text_as_text(proxy):
    first, second = Agent(proxy, name="first"), Agent(proxy)
    await first.says("Never print [bold]this[/bold] or \x1b]0;that\x07 in the logs.")
    await second.says(RULE)
    assert [one["id"] for one in (await proxy.cli("sessions", "--json")).json] == [
        second.session,
        first.session,
    ]
    assert RULE in (await proxy.cli("show")).out
    assert (await proxy.cli("show", "first", "--json")).json["id"] == first.session
    shown = (await proxy.cli("show", first.session[:6])).out
    assert "[bold]this[/bold]" in shown
    assert "\x1b" not in shown
    assert "no session zzz" in one_line(await proxy.cli("show", "zzz"))


async def test_every_command_has_help(home):
    listing = (await standfast(home, "--help")).out
    assert (await standfast(home, "--version")).out.startswith("standfast 0.")
    for name in COMMANDS:
        assert name in listing
        helped = (await standfast(home, name, "--help")).out
        assert "Usage" in helped


async def test_a_port_in_use_and_an_upstream_that_is_the_proxy_itself_are_refused(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "in use" in one_line(
            await standfast(home, "serve", "--port", port, "--upstream", "http://127.0.0.1:9/v1")
        )
    assert "itself" in one_line(
        await standfast(home, "serve", "--port", port, "--upstream", f"http://localhost:{port}/v1")
    )


@pytest.mark.parametrize(
    ("config", "env", "words"),
    [
        ("", {"STANDFAST_GATE": "loud"}, "`gate` (from STANDFAST_GATE)"),
        ("pin_budget = 'lots'", {}, "`pin_budget` (from "),
        ("pin_budjet = 1", {}, "Did you mean `pin_budget`?"),
        ("gate = 'off'\ngate = ", {}, "line 2"),
        ("upstream_ca = '/no/such/file'", {}, "upstream_ca"),
    ],
)
async def test_a_bad_setting_is_named_with_its_source(home, config, env, words):
    home.mkdir()
    (home / "config.toml").write_text(config + "\n")
    assert words in one_line(
        await standfast(home, "serve", "--port", 0, "--upstream", "http://127.0.0.1:9/v1", **env)
    )


async def test_a_preview_of_the_pin_minds_only_its_own_settings(serve):
    proxy = await serve()
    agent = Agent(proxy)
    await agent.says(RULE)
    await proxy.kill()
    (proxy.home / "config.toml").write_text("pin_budget = 700\ngate = 'loud'\n")
    assert "of 700 tokens" in (await standfast(proxy.home, "pin")).err
    bad = await standfast(proxy.home, "pin", agent.session, STANDFAST_PIN_BUDGET="lots")
    assert "`pin_budget` (from STANDFAST_PIN_BUDGET)" in one_line(bad)


async def test_a_config_as_windows_saves_it_is_read_and_a_variable_wins_over_it(serve, home):
    home.mkdir()
    (home / "config.toml").write_bytes('\ufeffMode = "Observe"\r\n\r\nretention-days = 3\r\n'.encode())
    proxy = await serve(STANDFAST_RETENTION_DAYS="7")
    assert "observing only" in proxy.log
    await proxy.logged("7 days")


async def test_a_home_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "file").touch()
    ran = await standfast(
        tmp_path / "file" / "home", "serve", "--port", 0, "--upstream", "http://127.0.0.1:9/v1"
    )
    assert "STANDFAST_HOME" in one_line(ran)


async def test_a_ledger_from_a_newer_release_is_left_alone(home):
    await standfast(home, "sessions")
    with sqlite3.connect(home / "ledger.sqlite") as database:
        database.execute("INSERT INTO migrations VALUES (999)")
    for command in (["sessions"], ["serve", "--port", 0, "--upstream", "http://127.0.0.1:9/v1"]):
        assert "Upgrade standfast" in one_line(await standfast(home, *command))


async def test_no_credential_from_a_header_or_a_url_reaches_the_disk_or_the_log(serve, home):
    proxy, secret = await serve(), os.urandom(12).hex()
    headers = {
        "authorization": f"Bearer {secret}",
        "x-api-key": secret,
        "cookie": f"a={secret}",
        "x-anything": secret,
    }

    async def breaks(request):
        request.transport.abort()
        return await proxy.model.answer(request)

    for proxy.model.handler in (None, breaks):
        for body in (b'{"messages":[{"role":"user","content":"Hello"}]}', b"{"):
            async with proxy.http.post(
                f"{proxy.url}/v1/chat/completions?key={secret}", data=body, headers=headers
            ) as reply:
                assert secret not in await reply.text()
    await proxy.logged("could not reach")
    await proxy.kill()
    assert not [
        path
        for path in [proxy.log_path, *home.rglob("*")]
        if path.is_file() and secret.encode() in path.read_bytes()
    ]


async def test_the_api_needs_its_token(proxy):
    for path in ("sessions", "openapi.json", "no-such-route"):
        await proxy.api(path, token="wrong", status=401)


@pytest.mark.parametrize(
    ("command", "heavy"),
    [
        ("--help", "msgspec pydantic proxy.operations"),
        ("status", "cachetools typer http.client pydantic ledger.language.reading"),
        ("sessions", "pydantic ledger.language.reading"),
        ("mcp", "ledger.language.reading ledger.store.store"),
    ],
)
async def test_a_quick_command_loads_nothing_heavy(proxy, command, heavy):
    ran = await proxy.cli(command, PYTHONPROFILEIMPORTTIME="1")

    loaded = {line.rpartition("|")[2].strip() for line in ran.err.splitlines()}
    assert (ran.code, "proxy.cli" in loaded, loaded & set(heavy.split())) == (0, True, set())


async def test_the_description_of_the_api_lists_filters_and_marks_what_may_change(proxy):
    paths = (await proxy.api("openapi.json"))["paths"]
    log, pulse = (paths[f"/_standfast/api/{path}"]["get"] for path in ("audit/requests", "pulse"))

    assert {"since", "kind", "window", "failed", "limit"} <= {one["name"] for one in log["parameters"]}
    assert (log.get("x-unstable"), pulse.get("x-unstable")) == (None, True)
    assert paths["/_standfast/api/agent/tools"]["post"]["x-unstable"]
