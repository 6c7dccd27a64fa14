"""The Vercel AI SDK expects /v1 in ANTHROPIC_BASE_URL, and Anthropic's own SDKs add it. One `run` serves both."""

import shlex
import sys
from pathlib import Path

import pytest

from proxy.addresses import with_version
from proxy.cli.launch.clients import client_for
from proxy.cli.launch.clients.client import Launch
from proxy.cli.launch.route import Route
from tests.launch.agents import RULES, SUMMARY, TASK
from tests.launch.test_apps import ANTHROPIC
from tests.support import parts
from tests.support.codex import offline
from tests.support.model import PIN

KEYS = {"ANTHROPIC_API_KEY": "made-up-key", "OPENAI_API_KEY": "made-up-key"}


def app(provider, *turns):
    if not (parts.TOOLS / "node_modules" / "@ai-sdk" / provider).exists():
        parts.missing(f"@ai-sdk/{provider}")
    script = Path(__file__).with_name("vercel_app.mjs")
    return [parts.program("node"), str(script), str(parts.TOOLS), provider, *turns]


@pytest.mark.parametrize(("provider", "path"), [("anthropic", "/v1/messages"), ("openai", "/v1/responses")])
async def test_an_app_keeps_its_rules_through_a_summary_of_its_own(provider, path, serve, model, tmp_path):
    proxy = await serve()
    model.decide = lambda received: (
        SUMMARY if "Summarize" in received.text else f"Step {len(model.received)} is done."
    )
    env = offline(tmp_path, model) | KEYS | {f"{provider.upper()}_BASE_URL": f"{model.url}/v1"}

    ran = await proxy.cli("run", "--", *app(provider, TASK, "Now the tests.", "Go on."), cwd=tmp_path, **env)

    assert [received.path for received in model.received] == [path] * 4, ran.err
    assert not any(rule in PIN.sub("", model.last.text) for rule in RULES)
    assert all(rule in "".join(model.last.pins) for rule in RULES)
    assert [session["windows"] for session in await proxy.api("sessions")] == [2]


@pytest.mark.parametrize(
    ("own", "upstream", "paths"),
    [
        ("", "{}", ["/v1/messages"] * 2),
        ("", "{}/theirs/v1", ["/theirs/v1/messages"] * 2),
        ("", "default", ["/v1/messages"] * 2),
        # Each SDK goes where it would go without the proxy, since a gateway may serve any of these paths.
        ("{}", "", ["/messages", "/v1/messages"]),
        ("{}/theirs/v1", "", ["/theirs/v1/messages", "/theirs/v1/v1/messages"]),
        ("", "{}/theirs", ["/theirs/messages", "/theirs/v1/messages"]),
    ],
)
async def test_one_run_serves_both_sdks(own, upstream, paths, serve, model, tmp_path):
    proxy = await serve()
    both = f"{shlex.join(app('anthropic', TASK))} && {shlex.join([sys.executable, '-c', ANTHROPIC])}"
    flags = ["--upstream", upstream.format(model.url)] * bool(upstream)
    env = offline(tmp_path, model) | KEYS | {"ANTHROPIC_BASE_URL": own.format(model.url)}

    ran = await proxy.cli("run", *flags, "--", "sh", "-c", both, cwd=tmp_path, **env)

    assert [received.path for received in model.received] == paths, ran.err
    assert len(await proxy.api("sessions")) == sum(path.endswith("/v1/messages") for path in paths)


@pytest.mark.parametrize("own", [{}, {"ANTHROPIC_BASE_URL": "https://api.anthropic.com/"}])
def test_anthropics_own_host_gets_its_version_from_either_sdk(own, home, tmp_path):
    launch = Launch("node", [], KEYS | own | {"HOME": str(tmp_path)}, tmp_path, tmp_path)

    client_for("node").redirect(launch, Route(home, "http://127.0.0.1:1", None, run="a"))

    base = launch.environment["ANTHROPIC_BASE_URL"]
    for path in ("/messages", "/v1/messages", "/v1/complete", "/api/hello"):
        meant = "/v1/messages" if path == "/messages" else path
        assert with_version((base + path).encode()).decode().endswith(f"/_to/https/api.anthropic.com{meant}")
