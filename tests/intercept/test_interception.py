import asyncio
import json
import re
import ssl
import sys
from contextlib import asynccontextmanager, suppress

import aiohttp
import pytest
from aiohttp import web

from proxy.api.login import Login, save_login
from tests.launch.agents import ClaudeCode, Codex, Opencode, Pi, chatgpt_login
from tests.support.proxy import standfast
from tests.team.people import turn

CHAT = {"model": "m", "messages": [{"role": "user", "content": "Never edit migrations/."}]}


def trusting(ca):
    return ssl.create_default_context(cafile=ca)


async def post(proxy, url, ca, /, **options):
    options = {"proxy": proxy.forward, "ssl": trusting(ca)} | options
    async with proxy.http.post(f"{url}/v1/chat/completions?a=%20b", json=CHAT, **options) as reply:
        return reply.status, await reply.text(), reply.headers.get("x-standfast-session")


@asynccontextmanager
async def company_proxy(ports):
    """A proxy that knows some made-up hosts, and notes each tunnel that it is asked for."""
    heads = []

    async def pipe(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def tunnel(reader, writer):
        heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", ports[heads[-1].split()[1]])
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    server = await asyncio.start_server(tunnel, "127.0.0.1", 0)
    try:
        yield server.sockets[0].getsockname()[1], heads
    finally:
        server.close()


async def test_model_hosts_are_decrypted_and_verified_and_all_else_is_tunnelled(intercepting, secure, model):
    upstream, forged, bank = await secure("upstream"), await secure("forged"), await secure("bank")
    proxy = await intercepting(
        "--upstream",
        upstream.url,
        "--upstream-ca",
        upstream.ca,
        STANDFAST_INTERCEPT_HOSTS=f"localhost:{forged.port}",
    )

    status, _, session = await post(proxy, upstream.url, proxy.ca)
    assert (status, bool(session)) == (200, True)
    assert (upstream.last.path, upstream.last.body) == ("/v1/chat/completions?a=%20b", CHAT)
    assert upstream.last.headers["host"] == f"127.0.0.1:{upstream.port}"

    assert (await post(proxy, upstream.url, proxy.ca, headers={"origin": "https://app.example"}))[0] == 200
    upstream.received.pop()

    # The client sees the bank's own certificate, and the ledger sees nothing.
    status, _, session = await post(proxy, bank.url, bank.ca)
    assert (status, session) == (200, None)
    status, _, session = await post(proxy, model.url, bank.ca)
    assert (status, session) == (200, None)

    status, text, _ = await post(proxy, f"https://localhost:{forged.port}", proxy.ca)
    assert (status, forged.received, len(upstream.received)) == (502, [], 1)
    assert "its certificate is not trusted" in text
    assert "`upstream_ca`" in text

    with pytest.raises(aiohttp.ClientConnectorCertificateError):
        await post(proxy, upstream.url, bank.ca)
    await proxy.logged("does not trust the CA. `standfast certs trust`")


async def test_streams_are_not_held_back_and_websockets_reach_the_ledger(intercepting, secure):
    upstream, go_on = await secure("upstream"), asyncio.Event()
    proxy = await intercepting("--upstream", upstream.url, "--upstream-ca", upstream.ca)
    through = {"proxy": proxy.forward, "ssl": trusting(proxy.ca)}

    async with proxy.http.ws_connect(f"{upstream.url}/v1/responses", **through) as socket:
        await socket.send_json({"type": "response.create", "model": "m", "input": "Never edit migrations/."})
        while (await socket.receive_json())["type"] != "response.completed":
            pass
    assert [session["requests"] for session in await proxy.api("sessions")] == [1]

    async def slowly(request):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(b"data: {}\n\n")
        await go_on.wait()
        request.transport.abort()
        return response

    upstream.handler = slowly
    async with proxy.http.post(f"{upstream.url}/v1/chat/completions", json=CHAT, **through) as reply:
        assert await reply.content.readline() == b"data: {}\n"
        go_on.set()
        with pytest.raises(aiohttp.ClientPayloadError):
            await reply.read()


async def test_both_kinds_of_traffic_leave_through_the_machines_own_proxy(intercepting, secure):
    provider, bank = await secure("provider", ["eu.models.test"]), await secure("bank", ["bank.test"])
    async with company_proxy({"eu.models.test:443": provider.port, "bank.test:443": bank.port}) as (
        port,
        heads,
    ):
        proxy = await intercepting(
            "--upstream-ca",
            provider.ca,
            STANDFAST_INTERCEPT_HOSTS="*.Models.test",
            HTTPS_PROXY=f"http://ada:secret@127.0.0.1:{port}",
            NO_PROXY="127.0.0.1",
        )

        assert (await post(proxy, "https://eu.models.test", proxy.ca))[2]
        assert (await post(proxy, "https://bank.test", bank.ca))[0] == 200

    assert [head.split()[1] for head in heads] == ["eu.models.test:443", "bank.test:443"]
    assert all("Basic YWRhOnNlY3JldA==" in head for head in heads)
    assert provider.last.headers["host"] == "eu.models.test"


async def test_a_teams_forward_proxy_needs_a_token_and_reaches_only_its_upstreams(
    intercepting, secure, model
):
    upstream, bank = await secure("upstream"), await secure("bank")
    proxy = await intercepting(
        "--upstream", upstream.url, "--upstream-ca", upstream.ca, STANDFAST_TEAM="true"
    )
    token = (await proxy.cli("users", "add", "ada")).out.split()[-1]

    def with_token(token):
        return proxy.forward.replace("//", f"//ada:{token}@")

    refusals = [
        (upstream, proxy.forward, 407),
        (upstream, with_token("wrong"), 407),
        (bank, with_token(token), 403),
    ]
    for host, forward, status in refusals:
        with pytest.raises(aiohttp.ClientHttpProxyError) as refused:
            await post(proxy, host.url, proxy.ca, proxy=forward)
        assert refused.value.status == status
    assert (await post(proxy, model.url, proxy.ca))[0] == 407
    assert (await post(proxy, model.url, proxy.ca, proxy=with_token(token)))[0] == 403
    for size in (b"content-length: 1000000000", b"transfer-encoding: chunked"):
        reader, writer = await asyncio.open_connection("127.0.0.1", int(proxy.forward.rpartition(":")[2]))
        writer.write(b"POST %b/v1/responses HTTP/1.1\r\nhost: a\r\n%b\r\n\r\n" % (model.url.encode(), size))
        assert await asyncio.wait_for(reader.read(), 30) == b"", "a stranger's body is not waited for"
        writer.close()
    assert upstream.received == bank.received == model.received == []

    assert (await post(proxy, upstream.url, proxy.ca, proxy=with_token(token)))[0] == 200
    assert [session["user"] for session in await proxy.api("sessions")] == ["ada"]
    assert token not in json.dumps(upstream.last.headers)


async def test_a_teams_forward_proxy_speaks_tls_as_well_as_plain_http(
    newer_python, serve, secure, home, model
):
    upstream = await secure("upstream")
    proxy = await serve(
        *("--team", "--tls-hosts", "127.0.0.1", "--intercept-port", "0"),
        *("--upstream", upstream.url, "--upstream-ca", str(upstream.ca)),
    )
    forward, ca = (await proxy.logged(r"HTTPS_PROXY=(https://\S+) and trust (\S+)")).groups()
    token = (await proxy.cli("users", "add", "ada")).out.split()[-1]
    both = trusting(ca)
    both.load_verify_locations(home / "tls" / "standfast-ca.pem")
    secured = proxy.forward = forward.replace("TOKEN", token)

    for url in (secured, secured.replace("https:", "http:")):
        assert (await post(proxy, upstream.url, ca, proxy=url, ssl=both))[0] == 200
    async with proxy.http.ws_connect(f"{upstream.url}/v1/responses", proxy=secured, ssl=both) as socket:
        assert (await turn(socket))["type"] == "response.completed"
    with pytest.raises(aiohttp.ClientHttpProxyError, match="407"):
        await post(proxy, upstream.url, ca, proxy=forward, ssl=both)
    # Only the team's own CA vouches for the port.
    with pytest.raises(aiohttp.ClientConnectorCertificateError):
        await post(proxy, upstream.url, ca)
    assert len(upstream.received) == 3


async def test_codex_keeps_the_rules_through_a_compaction_by_interception(
    newer_python, secure, start, model, home, tmp_path
):
    provider = await secure("provider")
    proxy = await start(upstream_ca=provider.ca)
    agent = Codex(tmp_path, home, model, provider=provider.url)
    agent.model, agent.standfast, agent.flags = provider, newer_python, ["--intercept"]

    printed = await agent.outlives_a_compaction()

    assert "standfast run --intercept -- " in printed
    assert provider.last.headers["upgrade"] == "websocket"
    assert [session["project"] for session in await proxy.api("sessions")] == [str(agent.project)]


async def test_codex_with_a_chatgpt_login_still_goes_to_chatgpt(secure, serve, model, home, tmp_path):
    chatgpt = await secure("chatgpt", ["chatgpt.com"])
    agent = Codex(tmp_path, home, model)
    accounts_at = f'chatgpt_base_url = "{model.url}/backend-api"'
    agent.config.write_text(re.sub("openai_base_url = .*", accounts_at, agent.config.read_text()))
    agent.config.with_name("auth.json").write_text(json.dumps(chatgpt_login()))
    del agent.env["CODEX_API_KEY"]

    async def accounts(request):
        if not request.path.endswith("/accounts/check"):
            raise web.HTTPNotFound
        routing = {
            "workspace_backend_origin": "https://chatgpt.com",
            "account_routing_override": "NO_CONSTRAINT",
        }
        return web.json_response({"accounts": [{"id": "a", **routing}], "account_ordering": ["a"]})

    model.handler = accounts
    # The name leads to the scripted model, and no other name leads anywhere.
    async with company_proxy({"chatgpt.com:443": chatgpt.port}) as (port, _):
        await serve("--upstream-ca", str(chatgpt.ca), HTTPS_PROXY=f"http://127.0.0.1:{port}")

        printed = await agent.says("Never edit migrations/.")

    assert "1 rule in force" in printed
    assert chatgpt.last.path == "/backend-api/codex/responses"
    assert chatgpt.last.headers["chatgpt-account-id"] == "a"


@pytest.mark.parametrize("flags", [[], ["--intercept"]])
async def test_run_reaches_a_teams_server_that_has_its_own_ca(flags, newer_python, secure, start, tmp_path):
    provider, laptop = await secure("provider"), tmp_path / "laptop"
    team = await start(team=True, tls_hosts=["127.0.0.1"], upstream=provider.url, upstream_ca=provider.ca)
    token = (await team.cli("users", "add", "ada")).out.split()[-1]
    save_login(laptop, Login(team.app.public_url, token, team.app.tls.authority))
    url = "os.environ['OPENAI_BASE_URL'] + '/chat/completions'"
    script = f"import os, urllib.request; urllib.request.urlopen({url}, {json.dumps(CHAT).encode()!r})"

    ran = await standfast(
        laptop, "run", *flags, "--", sys.executable, "-c", script, OPENAI_BASE_URL=provider.url
    )

    assert (ran.code, provider.last.body) == (0, CHAT), ran.err
    assert [session["user"] for session in await team.api("sessions")] == ["ada"]


@pytest.mark.parametrize("team", [True, False], ids=["team", "alone"])
async def test_only_the_agent_can_use_its_forward_proxy(
    team, newer_python, secure, start, model, home, tmp_path
):
    provider, laptop = await secure("provider"), tmp_path / "laptop" if team else home
    proxy = await start(team=team, upstream=provider.url, upstream_ca=provider.ca)
    if team:
        save_login(laptop, Login(proxy.url, (await proxy.api("users", "POST", {"name": "ada"}))["token"]))
    stranger = (
        "import os, urllib.request\n"
        "os.environ['https_proxy'] = 'http://' + os.environ['https_proxy'].rpartition('@')[2].removeprefix('http://')\n"
        "urllib.request.urlopen(os.environ['OPENAI_BASE_URL'] + '/models')"
    )

    ran = await standfast(
        laptop, "run", "--intercept", "--", sys.executable, "-c", stranger, OPENAI_BASE_URL=provider.url
    )
    assert ("407" in ran.err, provider.received) == (True, [])

    agent = Codex(tmp_path, laptop, model, provider=provider.url)
    agent.standfast, agent.flags = newer_python, ["--intercept"]
    assert "1 rule in force" in await agent.says("Never edit migrations/.")
    assert provider.last.headers["upgrade"] == "websocket"


@pytest.mark.parametrize("kind", [ClaudeCode, Opencode, Pi])
async def test_an_agent_gives_its_forward_proxy_the_password(
    kind, newer_python, secure, start, model, home, tmp_path
):
    provider = await secure("provider")
    await start(upstream_ca=provider.ca)
    agent, url = kind(tmp_path, home, model), f"https://localhost:{provider.port}"
    agent.config.write_text(agent.config.read_text().replace(model.url, url))
    agent.env["STANDFAST_INTERCEPT_HOSTS"] = url
    agent.standfast, agent.flags = newer_python, ["--intercept"]

    assert "See `standfast show" in await agent.says("Never edit migrations/.")


@pytest.mark.parametrize("log_format", ["text", "json"])
async def test_run_says_what_is_kept_and_why_the_provider_was_not_reached(secure, home, model, log_format):
    provider = await secure("provider")
    script = "import os, urllib.request; urllib.request.urlopen(os.environ['OPENAI_BASE_URL'] + '/models')"
    env = {
        "OPENAI_BASE_URL": provider.url,
        "STANDFAST_UPSTREAM": model.url,
        "STANDFAST_LOG_FORMAT": log_format,
    }

    ran = await standfast(home, "run", "--port", 0, "--", sys.executable, "-c", script, **env)

    assert "its certificate is not trusted" in ran.err
    assert "set `upstream_ca` to that CA's certificate.\n" in ran.err
    assert f"What is kept, in {home}:\n" in ran.err


async def test_run_says_when_the_agent_distrusts_the_ca(newer_python, secure, proxy):
    provider = await secure("provider")
    script = (
        "import os, ssl, urllib.request\n"
        f"only_its_own = ssl.create_default_context(cafile={str(provider.ca)!r})\n"
        "urllib.request.urlopen(os.environ['OPENAI_BASE_URL'], context=only_its_own)"
    )

    ran = await proxy.cli(
        "run", "--intercept", "--", sys.executable, "-c", script, OPENAI_BASE_URL=provider.url
    )

    assert ran.code == 1
    assert "does not trust the CA. `standfast certs trust`" in ran.err


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="mitmproxy is installed here")
async def test_on_an_older_python_the_flags_say_what_to_install(home, model):
    for command in (["serve", "--port", "0", "--intercept-port", "0"], ["run", "--intercept", "--", "true"]):
        ran = await standfast(home, *command, STANDFAST_UPSTREAM=model.url)
        assert ran.code == 1
        assert "needs Python 3.12 or later" in ran.err


async def test_the_certs_commands_make_show_and_replace_one_ca(home):
    path = (await standfast(home, "certs", "path")).out.strip()
    first = ssl.PEM_cert_to_DER_cert((home / path).read_text())
    assert (home / "certs" / "mitmproxy-ca.pem").stat().st_mode & 0o777 == 0o600

    await standfast(home, "certs", "rotate", STANDFAST_INTERCEPT_HOSTS="https://Models.test/v1")

    assert ssl.PEM_cert_to_DER_cert((home / path).read_text()) != first
    steps = (await standfast(home, "certs", "trust", STANDFAST_INTERCEPT_HOSTS="models.test")).out
    assert "Signs for:   api.anthropic.com, api.openai.com, models.test\n" in steps
    assert "export SSL_CERT_FILE=" in steps
