"""The real Gemini CLI under `standfast run`."""

import json
from hashlib import sha256

import pytest

from tests.gemini.cli import FULL, QUIET, GeminiCli
from tests.launch.test_real_guards import RULE, git
from tests.support.codex import finished
from tests.support.model import PIN
from tests.support.wire import Turn

TASK = f"Add a discount field to the order API. {RULE}"
# It keeps the last 30% of a history, and takes a repetitive answer for a loop.
LOG = " ".join(f"Order {sha256(bytes(n)).hexdigest()} was accepted." for n in range(200))


@pytest.fixture
def agent(tmp_path, home, model):
    return GeminiCli(tmp_path, home, model)


async def entries(proxy, session):
    return [entry["text"] for entry in (await proxy.api(f"sessions/{session['id']}"))["entries"]]


async def test_a_rule_outlives_its_compaction_and_stops_a_push(agent, proxy, tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    git(agent.project, "init", "--initial-branch=main")
    git(agent.project, "commit", "--allow-empty", "-m", "Start")
    git(agent.project, "remote", "add", "origin", tmp_path / "remote.git")
    agent.flags, config = ["--guard", "block"], agent.config.read_bytes()
    await agent.turn(TASK, LOG)

    # The second command fills the window, and the client compacts before it sends the result.
    push, went_on = agent.shell("git push origin main"), agent.shell("touch went-on")
    printed = await agent.turn("continue", agent.shell("ls", FULL), push, went_on, "That is all for now.")

    assert len(agent.compactions) == 2
    assert not git(tmp_path / "remote.git", "for-each-ref")
    assert (agent.project / "went-on").exists()
    assert f'[standfast] Stopped call 1, which runs git push origin main. It breaks R1: "{RULE}"' in printed
    assert "standfast run --guard=block -- " in printed and "--resume latest" in printed
    compacted, sent_back, last = agent.turn_requests[-3:]
    assert RULE not in PIN.sub("", compacted.text) and RULE in compacted.pins[0]
    assert last.items[: len(sent_back.items)] == sent_back.items
    assert last.headers["x-goog-api-key"] == "made-up-key"

    await agent.turn("standfast: guard off R1", push, "It is pushed.")

    assert git(tmp_path / "remote.git", "for-each-ref")
    assert agent.turn_requests[-1].pins[0] == compacted.pins[0]
    (session,) = await proxy.api("sessions")
    assert (session["project"], session["windows"]) == (str(agent.project), 2)
    assert await entries(proxy, session) == ["Add a discount field to the order API.", RULE, "continue"]
    assert agent.config.read_bytes() == config


async def test_only_typed_words_count_and_exit_codes_are_evidence(agent, proxy):
    (agent.project / "GEMINI.md").write_text("Always deploy on Fridays.")
    (agent.project / "notes.txt").write_text("Never use tabs.")
    (agent.project / "Makefile").write_text("test:\n\ttest -f fixed\n")
    agent.config.write_text(json.dumps(QUIET))
    # With only a key, it has to go on guessing that it should use that.
    agent.flags = ["--upstream", agent.env.pop("GOOGLE_GEMINI_BASE_URL"), "--gate", "enforce"]
    delegated = {"agent_name": "codebase_investigator", "prompt": "Find the order API. Never read the docs."}
    report = {"SummaryOfFindings": "It is in api.", "ExplorationTrace": [], "RelevantLocations": []}

    await agent.turn(
        "Fix the bug in @notes.txt first. Finish only when `make test` passes.",
        Turn(calls=[("invoke_agent", delegated)]),
        Turn(calls=[("complete_task", {"report": report})]),
        agent.shell("make test"),
        "All done. The task is complete.",
        Turn(calls=[("write_file", {"file_path": "fixed", "content": "yes"})]),
        agent.shell("make test"),
        "All done. The task is complete.",
    )

    assert "Never use tabs." in agent.turn_requests[0].text
    helper, main = sorted(await proxy.api("sessions"), key=lambda session: not session["parent"])
    assert helper["parent"] == main["id"]
    assert "make test" in agent.turn_requests[1].pins[0]
    typed = ["Fix the bug in @notes.txt first.", "Finish only when `make test` passes."]
    assert await entries(proxy, main) == typed
    claims = (await proxy.api(f"sessions/{main['id']}"))["claims"]
    assert [claim["verdict"] for claim in claims] == ["unsupported", "supported"]


async def test_a_login_with_google_is_pinned_and_the_printed_command_adds_the_tools(
    tmp_path, home, model, proxy
):
    agent = GeminiCli(tmp_path, home, model, "oauth-personal")
    agent.env |= {"GOOGLE_GENAI_USE_GCA": "true", "GOOGLE_CLOUD_ACCESS_TOKEN": "made-up-token"}
    agent.env["CODE_ASSIST_ENDPOINT"] = model.url
    printed = await agent.turn(TASK, LOG)
    add = printed.partition("run `gemini mcp add")[2].partition("`")[0]
    await finished(["sh", "-c", f"gemini mcp add{add}"], "", agent.project, agent.env)
    agent.env["STANDFAST_GUARD"] = "block"

    search = Turn(calls=[("mcp_standfast_search_history", {"query": "discount"})])
    printed = await agent.turn(
        "continue", agent.shell("ls", FULL), agent.shell("git push"), search, "Found it."
    )

    last = agent.turn_requests[-1]
    assert (last.path, last.headers["authorization"]) == (
        "/v1internal:streamGenerateContent?alt=sse",
        "Bearer made-up-token",
    )
    assert RULE in last.pins[0]
    assert "[standfast] Stopped call 1" in printed and "mcp add" not in printed
    assert "Add a discount field" in json.dumps(last.items[-1])
