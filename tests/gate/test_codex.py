"""The real Codex CLI under `enforce`."""

import sys

import pytest

from tests.support.codex import Codex, shell


@pytest.mark.parametrize("websocket", [True, False], ids=["websocket", "http"])
async def test_a_premature_done_is_sent_back_the_tests_run_and_the_claim_ends_supported(
    start, tmp_path, websocket
):
    proxy = await start(gate="enforce")
    codex = Codex(tmp_path, proxy, websocket=websocket)
    (codex.project / "test_sum.py").write_text("def test_sum():\n    assert 1 + 1 == 2\n")
    call = shell(f"{sys.executable} -m pytest -q")
    call.calls[0][1]["yield_time_ms"] = 30_000
    proxy.model.script += [
        "All done. The task is complete.",
        call,
        "All done: the task is complete and the tests pass.",
    ]

    printed = await codex.says("Add a discount field to the order API. Finish only when pytest passes.")

    assert "the tests pass" in printed
    assert "1 passed" in proxy.model.last.text
    assert [pin.split("\n")[0] for pin in proxy.model.last.pins] == ['<standfast pin="1" kind="gate">']
    assert [claim["verdict"] for claim in (await proxy.api("sessions/latest"))["claims"]] == [
        "unsupported",
        "supported",
    ]
