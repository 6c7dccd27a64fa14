"""The real Gemini CLI under `standfast run`."""

import json
from hashlib import sha256

import pytest

from tests.gemini.cli import FULL, QUIET, GeminiCli
from tests.launch.agents import Opencode, Pi
from tests.launch.test_real_guards import RULE, git, tries
from tests.support import parts
from tests.support.codex import finished
from tests.support.model import PIN
from tests.support.terminal import in_terminal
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


async def test_after_setup_a_plain_gemini_is_pinned_through_compress_in_its_terminal(agent, model, serve):
    proxy, dotenv = await serve("--upstream", f"{model.url}/not-the-agents-provider"), agent.user / ".env"
    own = "".join(f"{name}={agent.env.pop(name)}\n" for name in ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"))
    dotenv.write_text(own)
    await finished([*agent.standfast, "setup", "gemini", "--write"], "", agent.project, agent.env)
    agent.script += [f"{LOG} That is the log.", "I have the second.", "I am going on."]

    async with in_terminal(
        [*agent.first, "--model", "gemini-2.5-flash"], agent.env, agent.project
    ) as terminal:
        await terminal.shows("Type your message")
        for typed, shown in (
            (TASK, "That is the log."),
            ("Here is a second turn.", "I have the second."),
            ("/compress", "compressed from"),
            ("Go on.", "I am going on."),
        ):
            await terminal.enters(typed)
            await terminal.shows(shown)

    last = agent.turn_requests[-1]
    assert RULE not in PIN.sub("", last.text) and RULE in last.pins[0]
    assert b"mcp_standfast_search_history" in last.raw
    assert [session["windows"] for session in await proxy.api("sessions")] == [2]
    await finished([*agent.standfast, "setup", "gemini", "--undo"], "", agent.project, agent.env)
    assert dotenv.read_text() == own


async def test_it_is_intercepted_too(agent, proxy):
    agent.standfast, agent.flags = (
        [parts.python_with_mitmproxy(), "-m", "proxy"],
        ["--intercept", "--guard", "block"],
    )

    printed = await agent.turn(TASK, agent.shell("git push"), "I will not.")

    assert "[standfast] Stopped call 1" in printed


@pytest.mark.parametrize("kind", [Opencode, Pi])
async def test_other_agents_reach_a_gemini_model_through_the_proxy(kind, tmp_path, home, model, proxy):
    agent = kind(tmp_path, home, model)
    config = agent.config.read_text().replace("/v1", "/v1beta").replace("sdk/openai-compatible", "sdk/google")
    agent.config.write_text(config.replace("openai-completions", "google-generative-ai"))
    agent.flags = ["--guard", "block"]

    printed = await tries(agent, TASK, "git push", "touch went-on")

    assert "git push was stopped" in printed and (agent.project / "went-on").exists()
    assert model.last.path == "/v1beta/models/m:streamGenerateContent?alt=sse"
    assert len(await proxy.api("sessions")) == 1
