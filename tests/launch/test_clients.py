"""Where each agent would have gone by itself is where it still goes. Nothing here makes a request."""

import json
import os

import pytest

from proxy.cli.launch.clients import client_for
from proxy.cli.launch.clients.client import Launch
from proxy.cli.launch.route import Route
from proxy.home import SetupError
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
        route = Route(home, ROOT, launch.folder)
        client_for(program).redirect(launch, route)
        launch.arguments = [argument.replace(route.base, "") for argument in launch.arguments]
        launch.environment = {
            name: value.replace(route.base, "") for name, value in launch.environment.items()
        }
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
    environment = redirect("aider").environment

    assert environment["OPENAI_BASE_URL"] == environment["OPENAI_API_BASE"] == "/_to/https/api.openai.com/v1"
    assert environment["ANTHROPIC_BASE_URL"] == "/_to/https/api.anthropic.com"


URL, KEY = "OPENAI_BASE_URL=https://other.test/v1\n", "OPENAI_API_KEY=theirs\n"
OTHER, USUAL = "/_to/https/other.test/v1", "/_to/https/api.openai.com/v1"


@pytest.mark.parametrize(
    ("command", "files", "env", "leads_to", "said"),
    [
        ("python app.py", {"shop/.env": KEY}, {}, USUAL, "By default"),
        ("python app.py", {"shop/.env.example": URL, "shop/.env/pyvenv.cfg": ""}, {}, USUAL, "By default"),
        ("python app.py", {"shop/.env": f"# {URL}", ".env": URL + KEY}, {}, USUAL, "By default"),
        ("python app.py", {"shop/.env": f"\ufeffexport {URL}{KEY}"}, {}, OTHER, ".env says"),
        ("python app.py", {".env": (URL + KEY).lower()}, {}, OTHER, ".env says"),
        ("python src/app.py", {"shop/src/.env": URL + KEY, "shop/src/app.py": ""}, {}, OTHER, ".env says"),
        ("python -m bot.main", {"shop/bot/.env": URL + KEY}, {}, OTHER, ".env says"),
        ("node --env-file=keys app.js", {"shop/keys": URL + KEY}, {}, OTHER, "keys says"),
        ("node app.js", {"shop/keys": URL + KEY}, {"DOTENV_CONFIG_PATH": "keys"}, OTHER, "keys says"),
        ("npm start", {"shop/.env.local": URL + KEY}, {}, OTHER, ".env.local says"),
        ("npm start", {"shop/.env": KEY, "shop/.env.staging": URL + KEY}, {}, None, "may load either"),
        ("llm hello", {"shop/.env": URL + KEY}, {}, None, "may or may not load"),
        ("python app.py", {"shop/.env": URL + KEY}, {"OPENAI_API_KEY": "mine"}, None, "may or may not load"),
        ("python app.py", {"shop/.env": f"OPENAI_BASE_URL=${{HOST}}/v1\n{KEY}"}, {}, None, "cannot read"),
        ("node app.js", {"shop/.env": URL.replace("=", ": ") + KEY}, {}, None, "cannot read"),
        ("python app.py", {}, {"OPENAI_API_KEY": "sk-or-v1-made-up"}, None, "another provider's key"),
        ("python app.py", {}, {"OPENAI_API_BASE": "https://other.test/v1"}, None, ""),
        ("node app.js", {"shop/.env": "AZURE_OPENAI_API_KEY=theirs"}, {}, None, "an Azure client"),
        ("python app.py", {"shop/.env": f"{KEY}AZURE_OPENAI_API_KEY=theirs"}, {}, USUAL, "By default"),
    ],
)
def test_a_base_url_is_set_only_where_it_takes_no_key_elsewhere(
    redirect, command, files, env, leads_to, said
):
    launch = redirect(command, files, **env)

    assert launch.environment.get("OPENAI_BASE_URL") == leads_to
    assert said in " ".join(launch.warnings)


def test_each_variable_leads_on_to_its_own_value(redirect):
    given = {"OPENAI_BASE_URL": "a.test", "OPENAI_API_BASE": "b.test", "ANTHROPIC_API_URL": "c.test"}

    environment = redirect("aider", **{name: f"https://{host}" for name, host in given.items()}).environment

    assert {name: environment[name].removeprefix("/_to/https/") for name in given} == given
    assert "ANTHROPIC_BASE_URL" not in environment


def test_the_base_url_of_an_anthropic_profile_is_not_overruled(redirect):
    launch = redirect(
        "python app.py", {".config/anthropic/configs/work.json": {"base_url": "https://a.test"}}
    )

    assert "ANTHROPIC_BASE_URL" not in launch.environment
    assert "work.json names a provider" in launch.warnings[0]


def test_an_agent_that_already_points_at_the_proxy_is_not_sent_through_twice(redirect):
    launch = redirect("aider", OPENAI_BASE_URL="http://localhost:1/u/local/v1")
    assert launch.environment["OPENAI_BASE_URL"] == "/u/local/v1"
