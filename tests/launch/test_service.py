import asyncio
import json
import os
import plistlib
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from proxy.cli.launch.managers.launchd import Launchd
from proxy.presence import find_server
from tests.launch.systemd import user_systemd
from tests.launch.waiting import free_port, replaced, stops, waiting_agent
from tests.support import parts
from tests.support.proxy import environment, standfast

ODD = """it's 100% "$HOME" ${a} \\é"""


@pytest.fixture
async def systemd(tmp_path):
    (tmp_path / "user").mkdir()
    async with user_systemd(tmp_path / "user") as running:
        yield running


async def test_the_service_outlives_a_kill_and_a_logout_and_leaves_nothing_behind(systemd, tmp_path, model):
    home, port, program = tmp_path / ODD / "home", free_port(), tmp_path / ODD / "standfast"
    program.parent.mkdir()
    program.write_text(f"#!{sys.executable}\nfrom proxy.cli import main\nmain()\n")
    program.chmod(0o755)
    shell = {
        "HTTPS_PROXY": "http://ada:s%40cret@127.0.0.1:1",
        "SSL_CERT_DIR": "certs",
        "OPENAI_API_KEY": "mine",
    }

    async def service(*arguments):
        return await standfast(home, "service", *arguments, **systemd.env)

    install = [program, "service", "install", "--port", str(port), "--upstream", f"{model.url}/v1"]
    env = environment(home, **systemd.env, **shell)
    ran = await asyncio.to_thread(
        subprocess.run, install, env=env, cwd=tmp_path, capture_output=True, text=True
    )
    assert f"running at http://127.0.0.1:{port}" in ran.stdout, ran.stderr
    assert "What is kept" in ran.stdout
    assert "s%40cret" not in ran.stdout
    assert stat.S_IMODE(systemd.unit.stat().st_mode) == 0o600
    verify = [parts.program("systemd-analyze"), "--user", "verify", systemd.unit]
    assert subprocess.check_output(verify, env=systemd.env, stderr=subprocess.STDOUT) == b""

    first = (await service("status", "--json")).json["pid"]
    got = dict(pair.split("=", 1) for pair in Path(f"/proc/{first}/environ").read_text().split("\0") if pair)
    assert (got["HTTPS_PROXY"], got["SSL_CERT_DIR"]) == (shell["HTTPS_PROXY"], str(tmp_path / "certs"))
    assert "OPENAI_API_KEY" not in got

    os.kill(first, signal.SIGKILL)
    second = await replaced(home, first, "service")
    await systemd.log_out()
    assert not (home / "server.json").exists()
    await systemd.log_in()
    third = await replaced(home, second.pid, "service")

    # Installing again keeps what was chosen the first time.
    assert (await service("install")).code == 0
    fourth = await replaced(home, third.pid, "service")
    assert (fourth.url, fourth.upstream) == (f"http://127.0.0.1:{port}", f"{model.url}/v1")

    (home / "config.toml").write_text("pin_budget = 1")
    assert "Bad setting `pin_budget`" in (await service("restart")).err
    assert (await asyncio.to_thread(find_server, home)).pid == fourth.pid
    (home / "config.toml").write_text("pin_budget = 900")
    assert (await service("restart")).code == 0
    assert (await asyncio.to_thread(find_server, home)).pid != fourth.pid

    await service("stop")
    stopped = await service("status", "--json")
    assert (stopped.code, json.loads(stopped.out)["state"]) == (1, "stopped")
    with socket.create_server(("127.0.0.1", port)):
        assert f"did not start. Port {port} on 127.0.0.1 is in use" in (await service("start")).err
    assert (await service("start")).code == 0

    assert (await service("uninstall")).code == 0
    assert not list(systemd.unit.parent.rglob("standfast*"))
    assert not (home / "server.json").exists()
    assert (home / "ledger.sqlite").exists()
    assert "not installed" in (await service("status")).out


async def test_an_agent_keeps_its_proxy_as_the_service_comes_dies_and_goes(systemd, home, model):
    env = systemd.env | {"STANDFAST_PORT": str(free_port()), "STANDFAST_UPSTREAM": f"{model.url}/v1"}
    agent = await waiting_agent(home, env | {"OPENAI_BASE_URL": f"{model.url}/own"}, "ask()")
    on_demand = await asyncio.to_thread(find_server, home)

    assert (await standfast(home, "service", "install", **env)).code == 0
    first = await replaced(home, on_demand.pid, "service")
    os.kill(first.pid, signal.SIGKILL)
    second = await replaced(home, first.pid, "service")
    await standfast(home, "service", "uninstall", **env)
    await replaced(home, second.pid, "run")

    out, said = await agent.communicate(b"")
    assert out.startswith(b"Noted"), said
    await stops(home)


async def test_a_new_port_names_the_clients_that_it_leaves_behind(systemd, home, model):
    env = systemd.env | {
        "STANDFAST_UPSTREAM": f"{model.url}/v1",
        "PI_CODING_AGENT_DIR": "",
    }
    await standfast(home, "service", "install", "--port", free_port(), **env)
    await standfast(home, "setup", "pi", "--write", **env)

    same = await standfast(home, "service", "install", **env)
    moved = await standfast(home, "service", "install", "--port", free_port(), **env)
    found = json.loads((await standfast(home, "doctor", "--json", PATH=str(home), **env)).out)

    remedy = "`standfast setup pi --write`"
    assert (same.code, remedy in same.out, remedy in moved.out) == (0, False, True)
    assert remedy in next(one["detail"] for one in found if one["check"] == "pi")


async def test_install_refuses_what_it_would_break_and_writes_nothing(systemd, serve, tmp_path):
    proxy, other = await serve(), tmp_path / "other"
    taken = proxy.url.rpartition(":")[2]

    refusals = await asyncio.gather(
        proxy.cli("service", "install", "--port", free_port(), **systemd.env),
        standfast(other, "service", "install", "--port", taken, **systemd.env),
        standfast(other, "service", "install", "--port", 0, **systemd.env),
        standfast(other, "service", "install", "--port", taken, NO_PROXY="a\nb", **systemd.env),
        standfast(other, "service", "start", **systemd.env),
    )

    causes = ("`standfast serve` started", "is in use", "stays the same", "NO_PROXY holds", "not installed")
    for ran, cause in zip(refusals, causes, strict=True):
        assert (ran.code, cause in ran.err) == (1, True), ran.err
    assert not systemd.unit.exists()
    systemd.unit.parent.mkdir(parents=True)
    systemd.unit.write_text("[Service]\nExecStart=/bin/true\n")
    assert "not written by standfast" in (await standfast(other, "service", "install", **systemd.env)).err


@pytest.mark.skipif(sys.platform == "darwin", reason="it would reach the developer's own launchd")
@pytest.mark.parametrize("has_systemctl", [True, False])
async def test_without_a_users_systemd_install_names_the_ways_out(home, tmp_path, has_systemctl):
    nowhere = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"), str(tmp_path))
    nowhere |= {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={tmp_path}/bus"}

    ran = await standfast(
        home, "service", "install", PATH=os.defpath if has_systemctl else str(tmp_path), **nowhere
    )

    assert ran.code == 1
    assert all(words in ran.err for words in ("no systemd for your user", "WSL", "standfast run"))
    assert not list(tmp_path.iterdir())


def test_the_launchd_agent_holds_odd_paths_as_they_are(tmp_path):
    launchd, variables = Launchd(), {"STANDFAST_HOME": f"/{ODD}<&>", "STANDFAST_SERVICE": "1"}
    launchd.file = tmp_path / "standfast.plist"

    launchd.file.write_text(
        launchd.describe([f"/{ODD}/standfast", "serve"], variables, tmp_path / "serve.log")
    )

    agent = plistlib.loads(launchd.file.read_bytes())
    assert (agent["ProgramArguments"], agent["KeepAlive"]) == ([f"/{ODD}/standfast", "serve"], True)
    assert launchd.variables() == variables


def test_launchd_loads_the_agent_anew_at_each_start(tmp_path, monkeypatch):
    """No macOS runs these tests, so a script stands in for launchctl."""
    (tmp_path / "launchctl").write_text(f"""#!/bin/sh
        cd {tmp_path}
        case $1 in
            print) cat loaded ;;
            bootstrap) test ! -e loaded && printf 'state = running\\n\\tpid = 42\\n' > loaded ;;
            bootout) rm loaded; exit 36 ;;
        esac""")
    (tmp_path / "launchctl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    launchd = Launchd()

    launchd.start()
    launchd.start()
    assert launchd.state() == (42, False)
    launchd.stop()
    assert launchd.state() == (0, False)
