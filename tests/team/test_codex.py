"""The real Codex on a team's server, with nothing but a token."""

import pytest

from proxy.api.login import Login, save_login
from tests.launch import agents
from tests.support.codex import FULL, Codex, request_kind, shell, summary_for
from tests.support.proxy import TOKEN, standfast
from tests.support.wire import Turn
from tests.team.people import Team, send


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
    metrics = await send(
        sharing.proxy, "/_standfast/metrics", None, {"authorization": f"Bearer {TOKEN}"}, "GET"
    )
    assert "standfast_requests_total{" in metrics.body
    assert "standfast_rejections_total{" not in metrics.body


@pytest.mark.parametrize("websocket", [True, False], ids=["built-in", "own provider"])
async def test_after_a_login_run_takes_codex_to_the_teams_server_over_tls(start, model, tmp_path, websocket):
    team, laptop = Team(await start(team=True, tls_hosts=["127.0.0.1"])), tmp_path / "laptop"
    app, ana = team.proxy.app, await team.add("ana")
    await standfast(laptop, "login", app.public_url, "--ca", app.tls.authority, stdin=ana.token.encode())

    printed = await agents.Codex(tmp_path, laptop, model, websocket=websocket).says(agents.TASK)

    (session,) = await ana.api("sessions")
    assert f"See `standfast show {session['id'][:8]}`" in printed
    assert ana.token not in repr(model.received) + printed


@pytest.mark.parametrize("websocket", [True, False], ids=["built-in", "own provider"])
async def test_the_token_is_on_no_command_line_and_hidden_from_the_models_commands(team, tmp_path, websocket):
    ana, laptop, model = await team.add("ana"), tmp_path / "laptop", team.model
    save_login(laptop, Login(team.proxy.url, ana.token))
    agent = agents.Codex(tmp_path, laptop, model, websocket=websocket)
    agent.env["OPENAI_PROJECT"] = "proj_shop"
    model.script += [shell("ps -ww -o args -s $(ps -o sid= -p $PPID); env"), "That is all for now."]

    await agent.says("List the processes.")

    assert f'base_url="{team.proxy.url}/_project/' in model.last.text
    assert "OPENAI_PROJECT=proj_shop\n" in model.last.text
    assert ana.token not in repr(model.received)
    assert model.last.headers.get("openai-project") == ("proj_shop" if websocket else None)
    assert len(await ana.api("sessions")) == 1
