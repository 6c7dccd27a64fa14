"""The other proxies, each set up to stream and to do nothing else. All are optional."""

import asyncio
import json
import os
import shutil
import socket
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from tests.benchmarks.speed.client import KEY

PROGRAMS = {"nginx": "nginx", "mitmproxy": "mitmdump", "LiteLLM": "litellm"}
_LISTENING = "0A"
_NGINX = """
daemon off; master_process off; pid nginx.pid;
events {{}}
http {{
    access_log off;
    {temporary}
    map $http_upgrade $hop {{ "" ""; default upgrade; }}
    upstream model {{ server {upstream}; keepalive 16; }}
    server {{
        listen 127.0.0.1:{port};
        client_max_body_size 0;
        client_body_buffer_size 256k;
        location / {{
            proxy_pass http://model;
            proxy_http_version 1.1;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection $hop;
            proxy_request_buffering off;
            proxy_buffering off;
        }}
    }}
}}
"""
# Without these LiteLLM reports its use, and fetches tables from the network as it starts.
_OFFLINE = {
    "LITELLM_TELEMETRY_DISABLED": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "true",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "true",
    "LITELLM_LOCAL_BLOG_POSTS": "true",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "true",
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_MASTER_KEY": KEY,
}


def installed(folders):
    """The program of each peer that is in these folders or on PATH."""
    path = os.pathsep.join([*folders, *os.get_exec_path()])
    return {name: found for name, program in PROGRAMS.items() if (found := shutil.which(program, path=path))}


def nginx(home, port, upstream):
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
    address = upstream.removeprefix("http://")
    (home / "nginx.conf").write_text(_NGINX.format(temporary=temporary, upstream=address, port=port))
    return ["-p", home, "-c", "nginx.conf", "-e", "stderr"]


def mitmproxy(home, port, upstream, ca=None):
    """A reverse proxy or, given the upstream's CA, a forward one."""
    mode = ["--set", f"ssl_verify_upstream_trusted_ca={ca}"] if ca else ["--mode", f"reverse:{upstream}"]
    streaming = ["--set", "stream_large_bodies=1", "--set", f"confdir={home}"]
    return ["--quiet", "--listen-host", "127.0.0.1", "--listen-port", port, *mode, *streaming]


def litellm(home, port, upstream):
    reach = {"api_base": f"{upstream}/v1", "api_key": KEY}
    names = ("prompt", "paced")
    models = [{"model_name": name, "litellm_params": {"model": f"openai/{name}", **reach}} for name in names]
    (home / "config.yaml").write_text(json.dumps({"model_list": models}))
    return ["--config", "config.yaml", "--host", "127.0.0.1", "--port", port]


ARGUMENTS = {"nginx": nginx, "mitmproxy": mitmproxy, "LiteLLM": litellm}


class Peer:
    def __init__(self, command, home, port):
        self.command, self.home, self.port, self.process = [*map(str, command)], home, port, None
        self.url = f"http://127.0.0.1:{port}"

    async def start(self):
        log, environment = self.home / "log", _OFFLINE | {"HOME": str(self.home), "PATH": os.environ["PATH"]}
        with log.open("ab") as output:
            self.process = await asyncio.create_subprocess_exec(
                *self.command, cwd=self.home, env=environment, stdout=output, stderr=output
            )
        async with asyncio.timeout(180):
            while self.process.returncode is None:
                if self.listens():
                    return
                await asyncio.sleep(0.05)
        raise AssertionError(f"{self.command[0]} stopped:\n{log.read_text()[-2000:]}")

    def listens(self):
        """Whether this very process has the port. A connection would also succeed if a stranger had it."""
        folder, own = Path(f"/proc/{self.process.pid}"), set()
        with suppress(FileNotFoundError, ProcessLookupError):
            own = {os.readlink(descriptor) for descriptor in (folder / "fd").iterdir()}
        rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
        return any(
            row[1].endswith(f":{self.port:04X}") and row[3] == _LISTENING and f"socket:[{row[9]}]" in own
            for row in rows
        )

    async def kill(self):
        if self.process and self.process.returncode is None:
            self.process.kill()
            await self.process.wait()

    async def restart(self):
        await self.kill()
        await self.start()


@asynccontextmanager
async def peer(name, program, home, upstream, **more):
    home.mkdir()
    # A peer cannot pick its own port. This keeps one from others, also across a restart, and never listens.
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        running = Peer([program, *ARGUMENTS[name](home, port, upstream, **more)], home, port)
        try:
            await running.start()
            yield running
        finally:
            await running.kill()
