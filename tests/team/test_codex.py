"""The real Codex on a team's server, with nothing but a token."""

import pytest

from tests.support.codex import FULL, Codex, request_kind, shell, summary_for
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
