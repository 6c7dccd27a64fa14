"""Clients that are set up for good, and started without `standfast run`."""

import asyncio
import json
import shutil
import stat
import tomllib

import pytest

from proxy.cli.launch.clients import CLIENTS
from tests.launch.agents import ClaudeCode, Codex, Opencode, chatgpt_login
from tests.launch.waiting import free_port
from tests.support import parts
from tests.support.codex import finished, offline
from tests.support.proxy import STANDFAST, standfast

_FOLDERS = (
    "CODEX_HOME",
    "CLAUDE_CONFIG_DIR",
    "XDG_CONFIG_HOME",
    "GEMINI_CLI_HOME",
    "PI_CODING_AGENT_DIR",
    "CLINE_DIR",
    "CLINE_DATA_DIR",
    "CLINE_MCP_SETTINGS_PATH",
)
"""A developer's own would lead these tests to real configs."""


@pytest.mark.parametrize(("kind", "name"), [(Codex, "codex"), (ClaudeCode, "claude"), (Opencode, "opencode")])
async def test_a_real_client_keeps_its_provider_through_write_run_and_undo(
    kind, name, tmp_path, home, model, serve
):
    proxy = await serve("--upstream", f"{model.url}/not-the-agents-provider")
    agent = kind(tmp_path, home, model)
    config = agent.config.read_bytes()

    async def command(*words, text=""):
        return await finished(words, text, agent.project, agent.env)

    async def requests():
        assert model.last.path.startswith("/v1/")
        assert "made-up-key" in str(dict(model.last.headers))
        return sum(session["requests"] for session in await proxy.api("sessions"))

    await command(*STANDFAST, "setup", name, "--write")
    assert "Set " not in await command(*STANDFAST, "setup", name, "--write")
    await command(*agent.first, text="Never edit migrations/.")
    alone = await requests()
    assert alone
    assert "standfast" in await command(agent.first[0], "mcp", "list")

    # The proxy that `run` finds need not be on the port that the client was set up for.
    await proxy.kill()
    proxy = await serve("--upstream", f"{model.url}/not-the-agents-provider")
    assert "Resume through the proxy" in await agent.says("Hello.")
    assert await requests() > alone

    await command(*STANDFAST, "setup", name, "--undo")
    await proxy.kill()
    seen = len(model.received)
    await command(*agent.first, text="Hello again.")
    assert len(model.received) > seen
    assert agent.config.read_bytes() == config
    assert not list(tmp_path.rglob("*standfast-backup"))


@pytest.fixture
def user(tmp_path, home, model):
    """Runs a command as someone whose home folder is `user.folder`."""

    async def user(*arguments, cwd=None, **env):
        own = offline(user.folder, model) | dict.fromkeys(_FOLDERS, "")
        own |= {"STANDFAST_PORT": str(user.port), "STANDFAST_UPSTREAM": f"{model.url}/v1"}
        own |= dict.fromkeys(("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "CODEX_API_KEY"), "")
        return await standfast(home, *arguments, cwd=cwd or user.folder, **own | env)

    def has(name, content):
        (user.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (user.folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return user.folder / name

    user.folder, user.port, user.has = tmp_path / "user", free_port(), has
    user.folder.mkdir()
    return user


async def test_codex_keeps_its_chatgpt_login_and_is_refused_without_one(user):
    parts.program("codex")
    refused = await user("setup", "codex", "--write")
    assert (refused.code, "codex login" in refused.err) == (1, True)
    user.has(".codex/auth.json", chatgpt_login())

    ran = await user("setup", "codex", "--write", "--no-mcp")

    url = f"http://127.0.0.1:{user.port}/_to/https/chatgpt.com/backend-api/codex"
    assert tomllib.loads((user.folder / ".codex/config.toml").read_text()) == {"openai_base_url": url}
    assert "which is not running. Run `standfast service install`" in ran.out


async def test_claude_code_keeps_the_gateway_of_the_shell_and_not_that_of_a_project(user, tmp_path):
    user.has(".claude/settings.local.json", {"env": {"ANTHROPIC_BASE_URL": "https://cloned.test"}})
    env = {
        "CLAUDE_CONFIG_DIR": str(tmp_path / "work"),
        "ANTHROPIC_BASE_URL": "https://gateway.test/anthropic",
    }

    await user("setup", "claude-code", "--write", **env)

    url = f"http://127.0.0.1:{user.port}/_to/https/gateway.test/anthropic"
    assert json.loads((tmp_path / "work/settings.json").read_text()) == {"env": {"ANTHROPIC_BASE_URL": url}}

    env["ANTHROPIC_BASE_URL"] = "https://another.test"
    again = await user("setup", "claude", "--write", **env)
    assert (again.code, "https://gateway.test, which would get its key" in again.err) == (1, True)


async def test_opencode_keeps_the_plugins_of_its_other_file(user):
    user.has(".config/opencode/opencode.jsonc", "// Nothing yet.\n{}")
    file = user.has(".config/opencode/opencode.json", {"plugin": ["own"]})

    await user("setup", "opencode", "--write")

    own, (_, options) = json.loads(file.read_text())["plugin"]
    assert (own, options["base"]) == ("own", f"http://127.0.0.1:{user.port}")


async def test_a_file_that_gets_a_teams_token_is_closed_to_others(user, home):
    home.mkdir()
    (home / "login.json").write_text(json.dumps({"url": "https://team.test", "token": "sft_made-up"}))
    file = user.has(".claude/settings.json", {})
    file.chmod(0o644)

    ran = await user("setup", "claude", "--write")

    assert "https://team.test/t/sft_made-up/" in file.read_text()
    assert (stat.S_IMODE(file.stat().st_mode), "sft_made-up" in ran.out) == (0o600, False)


async def test_a_teams_token_goes_neither_to_the_next_team_nor_on_past_a_logout(user, home):
    home.mkdir()
    file = user.has(".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": "https://gateway.test/a"}})

    async def written():
        await user("setup", "claude", "--write")
        return json.loads(file.read_text())["env"]["ANTHROPIC_BASE_URL"]

    for team in ("old", "new"):
        login = {"url": f"https://{team}.test/standfast", "token": f"sft_{team}"}
        (home / "login.json").write_text(json.dumps(login))
        assert await written() == f"https://{team}.test/standfast/t/sft_{team}/_to/https/gateway.test/a"
    await user("logout")

    assert await written() == f"http://127.0.0.1:{user.port}/_to/https/gateway.test/a"


async def test_gemini_is_judged_by_the_users_own_dotenv_in_any_folder(user):
    file = user.has(".gemini/.env", "GOOGLE_GEMINI_BASE_URL=https://gateway.test\n")
    other = user.has("shop/.env", "DEBUG=1\n").parent

    await user("setup", "gemini", "--write", TMPDIR=str(other))
    ran = await user("doctor", "--json", cwd=other, PATH=str(user.folder))

    assert f"GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:{user.port}/_to/https/gateway.test\n" in file.read_text()
    assert [one["check"] for one in json.loads(ran.out) if one["verdict"] == "fail"] == ["gemini"]


async def test_every_client_can_be_set_up_is_seen_by_doctor_and_is_put_back(user):
    user.has(".codex/config.toml", 'openai_base_url = "https://gateway.test/v1"')
    saved = {"settings": {"provider": "openai-compatible", "baseUrl": "https://gateway.test/v1"}}
    user.has(".cline/data/settings/providers.json", {"providers": {"openai-compatible": saved}})

    def files():
        return {path: path.is_file() and path.read_bytes() for path in user.folder.rglob("*")}

    async def each(flag):
        ran = await asyncio.gather(*(user("setup", name, flag) for name in CLIENTS))
        assert [one.err for one in ran if one.code] == []
        found = json.loads((await user("doctor", "--json", PATH=str(user.folder))).out)
        return {one["check"] for one in found if one["verdict"] == "fail"}

    before = files()
    assert await each("--write") == set(CLIENTS)
    assert await each("--undo") == set()
    assert files() == before


async def test_doctor_fails_for_each_client_whose_proxy_is_not_running(user, start, home):
    root = f"http://127.0.0.1:{user.port}"
    await user("setup", "claude", "--write", "--upstream", "https://gateway.test")
    user.has(".codex/config.toml", f'openai_base_url = "{root}/v1"')
    local_model = {"options": {"baseURL": f"http://localhost:{free_port()}/v1"}}
    user.has(".config/opencode/opencode.json", {"provider": {"ollama": local_model}})

    async def doctor():
        ran = await user("doctor", "--json", OPENAI_BASE_URL=f"{root}/v1", PATH=str(user.folder))
        return ran.code, {
            found["check"]: f"{found['verdict']}: {found['detail']}" for found in json.loads(ran.out)
        }

    code, found = await doctor()
    assert code == 1
    for check, way_out in {
        "claude": "claude --undo",
        "codex": "out of its config",
        "variables": "unset",
    }.items():
        assert found[check].startswith("fail")
        assert all(words in found[check] for words in (root, "not running", "service install", way_out))
    assert found["opencode"].startswith("warn")

    await start(port=user.port)
    code, found = await doctor()
    assert (code, found["claude"]) == (0, f"ok: set up for the proxy at {root}, but not on PATH")

    shutil.rmtree(home / "origins")
    code, found = await doctor()
    assert (code, "--write` again" in found["claude"]) == (1, True)
