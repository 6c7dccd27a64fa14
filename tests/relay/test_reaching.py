"""Reaching an upstream with a private CA, and through the machine's proxy."""

import asyncio
import contextlib
import os
import ssl
from datetime import UTC, datetime, timedelta
from hashlib import sha1
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from certs import ensure_authority, ensure_server_certificate
from proxy.addresses import host_and_port
from proxy.network import proxy_for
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


@pytest.fixture(autouse=True)
def plain_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


async def pipe(reader, writer):
    with contextlib.suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
    writer.close()


@pytest.fixture
async def tunnel():
    """A proxy that speaks CONNECT and SOCKS5. It notes what it is asked for, and leads only to loopback."""
    asked = []

    async def socks(reader, writer):
        method = max(await reader.readexactly((await reader.readexactly(1))[0]))
        writer.write(bytes([5, method]))
        if method == 2:
            assert await reader.read(99) == b"\1\3ann\4p@ss"
            writer.write(b"\1\0")
        request = await reader.read(300)
        host = request[5:-2].decode() if request[3] == 3 else str(ip_address(request[4:-2]))
        return f"{host}:{int.from_bytes(request[-2:])}", b"\5\0\0\1" + bytes(6)

    async def connect(reader, writer):
        if await reader.readexactly(1) == b"\5":
            place, agreed = await socks(reader, writer)
        else:
            place = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
            agreed = b"HTTP/1.1 200 OK\r\n\r\n"
        asked.append(place)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", int(place.rpartition(":")[2]))
        writer.write(agreed)
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    server = await asyncio.start_server(connect, "127.0.0.1", 0)
    yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", asked
    server.close()


async def both_get_through(proxy):
    assert (await Agent(proxy).says("Hello")).status == 200
    async with proxy.http.ws_connect(f"{proxy.url}/v1/responses") as socket:
        await socket.send_json({"type": "response.create", "input": "Hello"})
        assert (await socket.receive_json())["type"] == "response.created"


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
        await both_get_through(proxy)
    assert asked == ([] if no_proxy else [secure.url.removeprefix("https://")] * 2)


@pytest.mark.parametrize("start", ["socks5://", "socks5h://ann:p%40ss@"])
async def test_all_proxy_may_name_a_socks_proxy(home, secure, tunnel, monkeypatch, start):
    url, asked = tunnel
    monkeypatch.setenv("ALL_PROXY", url.replace("http://", start))
    async with proxy_in_process(home, secure, upstream_ca=secure.ca) as proxy:
        await both_get_through(proxy)
    assert asked == [secure.url.removeprefix("https://")] * 2


async def test_a_socks_proxy_looks_up_the_name_also_for_plain_http(home, model, tunnel, monkeypatch):
    url, asked = tunnel
    monkeypatch.setenv("ALL_PROXY", url.replace("http", "socks5"))
    place = model.url.replace("http://127.0.0.1", "localhost")
    async with proxy_in_process(home, model, upstream=f"http://{place}/v1") as proxy:
        await both_get_through(proxy)
    assert asked == [place] * 2


async def test_a_proxy_of_an_unknown_kind_is_named_without_its_password(home, model, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "gopher://ann:secret@127.0.0.1:1")
    async with proxy_in_process(home, model) as proxy:
        exchange = await Agent(proxy).says("Hello")
    message = exchange.reply["error"]["message"]
    assert (exchange.status, "socks5://" in message, "secret" in message) == (502, True, False)


@pytest.mark.parametrize(
    ("no_proxy", "direct"),
    [("10.0.0.0/8, 127.0.0.0/8", True), ("127.0.0.1:PORT", True), ("127.0.0.1:1,127.0.1.0/24,::1", False)],
)
async def test_no_proxy_takes_a_range_or_a_port(home, secure, tunnel, monkeypatch, no_proxy, direct):
    url, asked = tunnel
    monkeypatch.setenv("HTTPS_PROXY", url)
    monkeypatch.setenv("NO_PROXY", no_proxy.replace("PORT", secure.url.rpartition(":")[2]))
    async with proxy_in_process(home, secure, upstream_ca=secure.ca) as proxy:
        await both_get_through(proxy)
    assert len(asked) == (0 if direct else 2)


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("*.corp.test", "api.corp.test", "notcorp.test"),
        (".corp.test", "CORP.test.", "corp.test.example"),
        ("other.test corp.test", "a.b.corp.test:8443", "test"),
        ("corp.test:443", "corp.test", "corp.test:8443"),
        ("::1", "[::1]:8000", "[::2]:8000"),
        ("[::1]:8000", "[0:0::1]:8000", "[::1]:8001"),
        ("fd00::/8", "[fd12::1]", "[fe80::1]"),
        ("10.1.0.0/16,,/,:,a:99999999", "10.1.2.3", "10.2.2.3"),
        ("*:8000", "corp.test:8000", "corp.test"),
    ],
)
def test_no_proxy_covers_what_it_names_and_no_more(monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(f"https://{direct}/v1") is None
    assert proxy_for(f"https://{proxied}/v1") == "http://127.0.0.1:1"


@pytest.fixture
async def company(tmp_path):
    """A model behind a CA as companies have them: with no key usage and no key identifiers."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    issuer = x509.Name.from_rfc4514_string("CN=company")

    def issue(subject, extension):
        builder = x509.CertificateBuilder(
            issuer,
            subject,
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(1),
            now + timedelta(1),
        )
        return builder.add_extension(extension, False).sign(key, SHA256()).public_bytes(Encoding.PEM)

    # A store is a folder in which each certificate is named after the hash of its subject.
    ca = tmp_path / "store" / f"{sha1(issuer.public_bytes()[2:]).digest()[3::-1].hex()}.0"
    ca.parent.mkdir()
    ca.write_bytes(issue(issuer, x509.BasicConstraints(True, None)))
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    (tmp_path / "server.pem").write_bytes(
        key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        + issue(x509.Name.from_rfc4514_string("CN=model"), names)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    async with scripted_model(context) as model:
        model.ca = ca
        yield model


@pytest.mark.parametrize(
    "variable", ["SSL_CERT_DIR", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"]
)
async def test_a_companys_ca_is_trusted_as_the_agent_trusts_it(home, company, monkeypatch, variable):
    strict = ssl.create_default_context(cafile=company.ca)
    strict.verify_flags |= ssl.VERIFY_X509_STRICT  # the default since Python 3.13
    with pytest.raises(ssl.SSLCertVerificationError):
        await asyncio.open_connection(*host_and_port(company.url), ssl=strict)

    monkeypatch.setenv(variable, str(company.ca.parent if variable == "SSL_CERT_DIR" else company.ca))
    async with proxy_in_process(home, company) as proxy:
        await both_get_through(proxy)


async def test_a_variable_that_names_no_certificate_costs_only_a_warning(home, secure, monkeypatch, caplog):
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(home / "gone.pem"))
    async with proxy_in_process(home, secure, upstream_ca=secure.ca) as proxy:
        await both_get_through(proxy)
    assert "NODE_EXTRA_CA_CERTS names are not used: No such file" in caplog.text
