"""The real Codex on a team's server, with nothing but a token."""

import pytest

from proxy.launch.clients import client_for
from proxy.launch.clients.client import Launch
from proxy.launch.way import Way
from tests.launch import agents
from tests.support.codex import FULL, Codex, request_kind, shell, summary_for
from tests.support.proxy import standfast
from tests.support.wire import Turn
from tests.team.people import Team


@pytest.mark.parametrize("websocket", [True, False], ids=["websocket", "http"])
async def test_codex_works_through_a_compaction_on_the_servers_key(sharing, tmp_path, websocket):
    ana, model = await sharing.add("ana"), sharing.model
    steps = [Turn(calls=shell("true").calls, input_tokens=FULL), Turn("That is all for now.")]
    model.decide = lambda got: summary_for(got) if request_kind(got) == "compaction" else steps.pop(0)
    codex = Codex(tmp_path, sharing.proxy, websocket=websocket)
    codex.env["CODEX_API_KEY"] = ana.token

    await codex.says("Tidy the project. Never edit migrations/.")

    assert not steps
    assert {got.headers["authorization"] for got in model.received} == {f"Bearer {Team.KEY}"}
    assert ana.token not in repr(model.received)
    assert [session["windows"] for session in await ana.api("sessions")] == [2]
    assert not sharing.proxy.app.rejections


@pytest.mark.parametrize("websocket", [True, False], ids=["built-in", "own provider"])
async def test_after_a_login_run_takes_codex_to_the_teams_server_over_tls(start, model, tmp_path, websocket):
    team, laptop = Team(await start(team=True, tls_hosts=["127.0.0.1"])), tmp_path / "laptop"
    app, ana = team.proxy.app, await team.add("ana")
    await standfast(laptop, "login", app.public_url, "--ca", app.tls.authority, stdin=ana.token.encode())

    printed = await agents.Codex(tmp_path, laptop, model, websocket=websocket).says(agents.TASK)

    (session,) = await ana.api("sessions")
    assert f"See `standfast show {session['id'][:8]}`" in printed
    assert ana.token not in repr(model.received) + printed


def test_with_a_provider_of_its_own_codex_gets_the_token_off_its_command_line(tmp_path):
    (tmp_path / "config.toml").write_text(
        'model_provider = "own"\n[model_providers.own]\nbase_url = "https://a.test/v1"'
    )
    launch = Launch("codex", [], {"CODEX_HOME": str(tmp_path)}, tmp_path, tmp_path)

    client_for("codex").redirect(launch, Way(tmp_path, "https://team.test/t/sft_secret", tmp_path, team=True))

    assert "https://team.test/_project/" in repr(launch.arguments)
    assert "sft_secret" not in repr(launch.arguments)
