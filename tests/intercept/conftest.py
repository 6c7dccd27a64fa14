import re
import ssl
from contextlib import AsyncExitStack

import pytest

from certs import ensure_server_certificate
from tests.support import parts
from tests.support import proxy as support
from tests.support.model import scripted_model


@pytest.fixture
def newer_python(monkeypatch):
    """Commands run on an interpreter that has mitmproxy."""
    monkeypatch.setattr(support, "STANDFAST", [parts.python_with_mitmproxy(), "-m", "proxy"])
    return support.STANDFAST


@pytest.fixture
async def secure(tmp_path):
    """Starts a scripted model that speaks TLS. Its `ca` vouches for it."""

    async def secure(name, hosts=("127.0.0.1", "localhost")):
        issued = ensure_server_certificate(tmp_path / name, hosts)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(issued.key_and_certificate)
        model = await stack.enter_async_context(scripted_model(context))
        model.ca, model.port = issued.authority.certificate, int(model.url.rpartition(":")[2])
        return model

    async with AsyncExitStack() as stack:
        yield secure


@pytest.fixture
def intercepting(newer_python, serve):
    """Starts `serve --intercept-port`. Its `forward` is the forward proxy's URL, and `ca` its certificate."""

    async def intercepting(*flags, **env):
        proxy = await serve("--intercept-port", "0", *map(str, flags), **env)
        port, proxy.ca = (await proxy.logged(re.compile(r"HTTPS_PROXY=\S+:(\d+) and trust (\S+)"))).groups()
        proxy.forward = f"http://127.0.0.1:{port}"
        return proxy

    return intercepting
