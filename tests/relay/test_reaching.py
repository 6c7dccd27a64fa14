"""Reaching an upstream with a private CA, and through the machine's proxy."""

import asyncio
import contextlib
import ssl

import pytest

from certs import ensure_authority, ensure_server_certificate
from tests.support.agent import Agent
from tests.support.model import scripted_model
from tests.support.proxy import proxy_in_process, proxy_process


@pytest.fixture
async def secure(tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(ensure_server_certificate(tmp_path / "ca", ["127.0.0.1"]).key_and_certificate)
    async with scripted_model(context) as model:
        model.ca = ensure_authority(tmp_path / "ca", ["127.0.0.1"]).certificate
        yield model


@pytest.fixture
async def tunnel():
    """A forward proxy that notes each CONNECT."""
    asked = []

    async def pipe(reader, writer):
        with contextlib.suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def connect(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", int(asked[-1].rpartition(":")[2]))
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    server = await asyncio.start_server(connect, "127.0.0.1", 0)
    yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", asked
    server.close()


async def test_an_untrusted_certificate_is_refused_with_the_remedy(home, secure):
    async with proxy_in_process(home, secure) as proxy:
        exchange = await Agent(proxy).says("Hello")
    assert (exchange.status, secure.received) == (502, [])
    assert "upstream_ca" in exchange.reply["error"]["message"]


@pytest.mark.parametrize("no_proxy", ["", "127.0.0.1"])
async def test_https_proxy_no_proxy_and_the_ca_hold_for_http_and_websocket(home, secure, tunnel, no_proxy):
    url, asked = tunnel
    async with proxy_process(
        home, secure, "--upstream-ca", str(secure.ca), HTTPS_PROXY=url, NO_PROXY=no_proxy
    ) as proxy:
        assert (await Agent(proxy).says("Hello")).status == 200
        async with proxy.http.ws_connect(f"{proxy.url}/v1/responses") as socket:
            await socket.send_json({"type": "response.create", "input": "Hello"})
            assert (await socket.receive_json())["type"] == "response.created"
    assert asked == ([] if no_proxy else [secure.url.removeprefix("https://")] * 2)
