import re
import socket

import pytest

from tests.support.model import refusal, scripted_model, strings
from tests.support.proxy import proxy_in_process, standfast


@pytest.fixture
def doctor(home, model, tmp_path):
    async def doctor(*flags, **env):
        usual = {"STANDFAST_UPSTREAM": f"{model.url}/v1", "STANDFAST_PORT": "0", "PATH": str(tmp_path)}
        # The developer's own clients may be set up for a proxy.
        usual |= {
            "HOME": str(tmp_path),
            "XDG_CONFIG_HOME": "",
            "OPENAI_BASE_URL": "",
            "ANTHROPIC_BASE_URL": "",
        }
        ran = await standfast(home, "doctor", "--json", *flags, **usual | env)
        code, ran.code = ran.code, 0
        findings = {found["check"]: (found["verdict"], found["detail"]) for found in ran.json}
        assert code == any(verdict == "fail" for verdict, _ in findings.values())
        return findings

    return doctor


def repeats_the_word(*, ignoring=""):
    def decide(received):
        read = [
            item
            for item in received.context
            if not (isinstance(item, dict) and item.get("role", "system") == ignoring)
        ]
        found = re.search(r"code name is (\w+)", "\n".join(strings(read)))
        return found[1].title() if found else "I do not know."

    return decide


async def test_a_sound_set_up_passes_and_names_the_installed_clients(doctor, tmp_path):
    (tmp_path / "codex").write_text("#!/bin/sh\necho codex-cli 0.1.2\n")
    (tmp_path / "codex").chmod(0o755)

    findings = await doctor()

    assert {verdict for verdict, _ in findings.values()} == {"ok"}
    assert {"settings", "home", "ledger", "port", "upstream default", "tokenizer", "CA", "pi"} <= set(
        findings
    )
    assert findings["codex"][1].startswith("0.1.2 (tested with")


async def test_each_fault_comes_with_its_remedy(doctor, home):
    (home / "certs").mkdir(parents=True)
    home.chmod(0o755)
    (home / "certs" / "mitmproxy-ca.pem").write_text("nonsense")
    with socket.create_server(("127.0.0.1", 0)) as busy, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        findings = await doctor(
            STANDFAST_PORT=str(busy.getsockname()[1]),
            STANDFAST_UPSTREAM=f"http://127.0.0.1:{deaf.getsockname()[1]}",
        )

    remedies = {"home": "chmod 700", "port": "--port", "upstream default": "is running", "CA": "certs rotate"}
    for check, remedy in remedies.items():
        assert findings[check][0] != "ok"
        assert remedy in findings[check][1]


async def test_a_member_of_a_team_needs_no_port_and_no_way_to_a_provider(doctor, home, model):
    async with proxy_in_process(home.with_name("server"), model, team=True) as server:
        token = (await server.api("users", "POST", {"name": "ana"}))["token"]
        await standfast(home, "login", server.url, stdin=token.encode())
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            nowhere = f"http://127.0.0.1:{deaf.getsockname()[1]}"
            findings = await doctor(STANDFAST_PORT=server.url.rpartition(":")[2], STANDFAST_UPSTREAM=nowhere)
            asked = await doctor("--upstream", nowhere)

    assert {verdict for verdict, _ in findings.values()} == {"ok"}
    assert server.url in findings["ledger"][1]
    assert asked["upstream default"][0] == "fail"


async def test_a_network_without_google_is_no_failure_unless_a_setting_names_it(doctor, model):
    found = await doctor(
        STANDFAST_UPSTREAM="", HTTPS_PROXY=model.url, https_proxy=model.url, NO_PROXY="", no_proxy=""
    )

    assert [found[f"upstream {name}"][0] for name in ("default", "google")] == ["fail", "warn"]


async def test_a_bad_setting_is_a_finding(doctor):
    verdict, detail = (await doctor(STANDFAST_GATE="sometimes"))["settings"]
    assert verdict == "fail"
    assert "STANDFAST_GATE" in detail


@pytest.mark.parametrize("dialect", ["chat", "messages", "gemini"])
async def test_the_probe_passes_when_the_model_reads_the_pin(doctor, model, dialect):
    model.decide = repeats_the_word()
    verdict, detail = (await doctor("--probe", "--model", "m", "--dialect", dialect))["probe"]
    assert verdict == "ok", detail
    assert model.last.pins


async def test_the_probe_finds_a_server_that_drops_a_carrier_silently(doctor, model):
    model.decide = repeats_the_word(ignoring="system")

    verdict, detail = (await doctor("--probe", "--model", "m", "--dialect", "chat"))["probe"]

    assert verdict == "fail"
    assert 'the `system` carrier is dropped silently. Set carrier = "developer"' in detail


@pytest.mark.parametrize(
    ("answer", "remedy"),
    [(lambda _: "Hm.", "stronger --model"), (lambda _: refusal(401, "No key"), "OPENAI_API_KEY")],
)
async def test_the_probe_blames_no_carrier_for_a_weak_model_or_a_missing_key(doctor, model, answer, remedy):
    model.decide = answer
    _, detail = (await doctor("--probe", "--model", "m"))["probe"]
    assert remedy in detail
    assert "carrier" not in detail


async def test_the_probe_sends_the_servers_key_only_to_its_own_upstream(doctor, model):
    keys = {"STANDFAST_UPSTREAM_KEY": "the-teams", "OPENAI_API_KEY": "mine"}
    async with scripted_model() as other:
        for asked in (model, other):
            await doctor("--probe", "--model", "m", "--upstream", f"{asked.url}/v1", **keys)

    assert model.last.headers["authorization"] == "Bearer the-teams"
    assert other.last.headers["authorization"] == "Bearer mine"
