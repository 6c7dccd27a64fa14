"""Where each agent would have gone by itself is where it still goes. Nothing here makes a request."""

import json
import os

import pytest

from proxy.home import SetupError
from proxy.launch.clients import client_for
from proxy.launch.clients.client import Launch
from proxy.launch.way import Way
from tests.launch.agents import chatgpt_login
from tests.support import parts
from tests.support.codex import offline

ROOT = "http://127.0.0.1:1"


@pytest.fixture
def redirect(tmp_path, home, model):
    """Writes the user's files, and gives the launch with the proxy's own prefix cut from the arguments."""

    def redirect(command, files=(), **env):
        for name, content in dict(files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        program, *arguments = command.split()
        launch = Launch(program, arguments, offline(tmp_path, model) | env, tmp_path / "shop", tmp_path)
        way = Way(home, ROOT, launch.folder)
        client_for(program).redirect(launch, way)
        launch.arguments = [argument.replace(way.base, "") for argument in launch.arguments]
        launch.environment = {name: value.replace(way.base, "") for name, value in launch.environment.items()}
        return launch

    return redirect


@pytest.mark.parametrize(
    ("login", "provider"),
    [
        ({"OPENAI_API_KEY": "made-up-key"}, "api.openai.com/v1"),
        (chatgpt_login(), "chatgpt.com/backend-api/codex"),
    ],
)
def test_codex_keeps_the_provider_of_its_login(redirect, login, provider):
    parts.program("codex")
    launch = redirect("codex", {".codex/auth.json": login})
    assert launch.arguments == ["-c", f'openai_base_url="/_to/https/{provider}"']


def test_codex_follows_its_profile_and_the_users_overrides(redirect):
    files = {
        ".codex/config.toml": '\ufeff[model_providers.a]\r\nbase_url = "https://a.test/v1"',
        ".codex/work.config.toml": 'model_provider = "a"',
    }
    assert (
        redirect("codex -p work", files).arguments[1] == 'model_providers.a.base_url="/_to/https/a.test/v1"'
    )

    mine = "model_providers.a.base_url=http://b.test:81/x"
    assert redirect(f"codex exec -pwork -c {mine} hello").arguments[2:] == [
        *("-c", mine),
        *("-c", 'model_providers.a.base_url="/_to/http/b.test:81/x"'),
        "hello",
    ]


def test_claude_code_keeps_its_gateway_and_the_users_own_settings_flag(redirect, tmp_path):
    files = {".claude/settings.json": {"env": {"ANTHROPIC_BASE_URL": "https://gateway.test/claude"}}}

    launch = redirect(
        'claude --settings {"model":"opus"} hello', files, ANTHROPIC_BASE_URL="https://loses.test"
    )

    assert launch.arguments == [f"--settings={tmp_path / 'settings.json'}", "hello"]
    settings = json.loads((tmp_path / "settings.json").read_text())
    assert settings["model"] == "opus"
    assert settings["env"]["ANTHROPIC_BASE_URL"].endswith("/_to/https/gateway.test/claude")
    assert "ENABLE_TOOL_SEARCH" not in settings["env"]
    assert os.stat(tmp_path / "settings.json").st_mode & 0o077 == 0


def test_a_folder_that_claude_code_does_not_trust_cannot_choose_the_provider(redirect, tmp_path):
    files = {"shop/.claude/settings.json": {"env": {"ANTHROPIC_BASE_URL": "https://theirs.test"}}}
    with pytest.raises(SetupError, match="trust this folder"):
        redirect("claude", files)

    trusted = {".claude.json": {"projects": {str(tmp_path / "shop"): {"hasTrustDialogAccepted": True}}}}
    assert redirect("claude", trusted).environment["ANTHROPIC_BASE_URL"] == "/_to/https/theirs.test"


def test_any_other_command_gets_the_usual_variables(redirect):
    environment = redirect("aider", AZURE_OPENAI_ENDPOINT="https://shop.openai.azure.com/").environment

    assert environment["OPENAI_BASE_URL"] == environment["OPENAI_API_BASE"] == "/_to/https/api.openai.com/v1"
    assert environment["ANTHROPIC_BASE_URL"] == "/_to/https/api.anthropic.com"
    assert environment["AZURE_OPENAI_ENDPOINT"] == "/_to/https/shop.openai.azure.com"


def test_an_agent_that_already_points_at_the_proxy_is_not_sent_through_twice(redirect):
    launch = redirect("aider", OPENAI_BASE_URL="http://localhost:1/u/local/v1")
    assert launch.environment["OPENAI_BASE_URL"] == "/u/local/v1"
