"""Apps on the real SDKs and dotenv. Whatever is bound for a real provider is stopped on loopback, and noted."""

import asyncio
import os
import sys

import pytest

from tests.support import parts

HELLO = "model='m', max_tokens=9, messages=[{'role': 'user', 'content': 'Never edit migrations/.'}]"
OPENAI = f"import openai; openai.OpenAI(max_retries=0).chat.completions.create({HELLO})"
AZURE = OPENAI.replace("OpenAI(", "AzureOpenAI(api_version='1', ")
ANTHROPIC = f"import anthropic; anthropic.Anthropic(max_retries=0).messages.create({HELLO})"
DOTENV = "import dotenv; dotenv.load_dotenv()\n"


@pytest.fixture
async def run(serve, tmp_path, monkeypatch):
    """Gives what `standfast run` printed, the real hosts that were asked for, and the sessions."""
    hosts = []

    async def refuse(reader, writer):
        hosts.append((await reader.readline()).split()[1].decode())
        writer.close()

    for name in [name for name in os.environ if "OPENAI" in name or "ANTHROPIC" in name]:
        monkeypatch.delenv(name)
    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as outside:
        port = outside.sockets[0].getsockname()[1]
        offline = {"HTTPS_PROXY": f"http://127.0.0.1:{port}", "NO_PROXY": "127.0.0.1", "HOME": str(tmp_path)}
        proxy = await serve(**offline)

        async def run(*command, **env):
            ran = await proxy.cli("run", "--", *command, cwd=tmp_path, **offline | env)
            return ran.err, set(hosts), await proxy.api("sessions")

        yield run


@pytest.mark.parametrize(
    ("code", "url", "key"),
    [
        (OPENAI, "OPENAI_BASE_URL", "OPENAI_API_KEY"),
        (AZURE, "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"),
        (ANTHROPIC, "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    ],
    ids=["openai", "azure", "anthropic"],
)
async def test_an_app_keeps_the_provider_of_its_dotenv(run, model, tmp_path, code, url, key):
    (tmp_path / ".env").write_text(f"{url}={model.url}/theirs\n{key}=their-key\n")
    (tmp_path / "app.py").write_text(DOTENV + code)

    said, hosts, sessions = await run(sys.executable, "app.py")

    assert (hosts, len(sessions)) == (set(), 1), said
    assert model.last.path.startswith("/theirs/")
    assert "their-key" in repr(model.last.headers)


async def test_run_says_first_that_it_cannot_tell_and_the_app_goes_its_own_way(run, model, tmp_path):
    (tmp_path / ".env").write_text(f"OPENAI_BASE_URL={model.url}/theirs\n")
    code = f"import sys; print('started', file=sys.stderr)\n{DOTENV}{OPENAI}"

    said, hosts, sessions = await run(sys.executable, "-c", code, OPENAI_API_KEY="their-key")

    assert said.index("OPENAI_BASE_URL is left unset") < said.index("started")
    assert (hosts, sessions, model.last.path) == (set(), [], "/theirs/chat/completions")


async def test_javascripts_azure_client_reaches_azure(run, model):
    node, sdk = parts.program("node"), str(parts.TOOLS / "node_modules" / "openai")
    if not os.path.isdir(sdk):
        parts.missing("OpenAI's JavaScript SDK")
    code = (
        f"new (require({sdk!r}).AzureOpenAI)({{maxRetries: 0}}).chat.completions"
        ".create({model: 'm', messages: [{role: 'user', content: 'Never edit migrations/.'}]})"
    )
    azure = {"AZURE_OPENAI_ENDPOINT": model.url, "AZURE_OPENAI_API_KEY": "their-key"}

    said, hosts, sessions = await run(node, "-e", code, OPENAI_API_VERSION="1", **azure)

    assert (hosts, len(sessions)) == (set(), 1), said
    assert model.last.path == "/openai/deployments/m/chat/completions?api-version=1"


async def test_a_plain_openai_app_goes_through_the_proxy_to_openai(run, tmp_path):
    (tmp_path / ".env").write_text("OPENAI_API_KEY=sk-proj-made-up\n")

    said, hosts, sessions = await run(sys.executable, "-c", DOTENV + OPENAI)

    assert (hosts, len(sessions)) == ({"api.openai.com:443"}, 1)
    assert "By default, OPENAI_BASE_URL leads to https://api.openai.com/v1" in said
