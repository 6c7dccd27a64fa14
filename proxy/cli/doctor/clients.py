"""The checks of each client: its version, and whether the proxy that it is set up for is there."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from proxy.addresses import LOOPBACK, PROJECT, TO, host_and_port, is_admitted, origin_of
from proxy.cli.doctor import Finding
from proxy.cli.launch.clients.client import Client, Launch
from proxy.cli.launch.configs.writing import clients_written
from proxy.cli.launch.managers import start_command
from proxy.cli.launch.on_demand import usual_port
from proxy.cli.launch.route import provider_behind
from proxy.home import SetupError
from proxy.presence import find_server, health_at, last_url
from proxy.relay.routing import Router
from proxy.server.listening import is_listening
from proxy.settings import DEFAULT_PORT, Settings
from proxy.terminal import one_line

_VERSION_SECONDS = 60
_VERSION = re.compile(r"\b\d{1,5}\.\d{1,5}\.\d{1,5}\b")
_BASE_URL = re.compile(
    r"(OPENAI|ANTHROPIC|GEMINI|GOOGLE|AZURE_OPENAI|CODEX)_\w*(URL|BASE|ENDPOINT)|(?i:https?_proxy)"
)


def check_variables(settings: Settings) -> Finding:
    named = {name: url for name, url in sorted(os.environ.items()) if _BASE_URL.fullmatch(name)}
    faults = [
        Finding("variables", fault.verdict, f"{name} {fault.detail}")
        for name, url in named.items()
        if (fault := _fault(settings, [url], "unset the variable"))
    ]
    return min(faults, key=lambda fault: fault.verdict != "fail", default=None) or Finding(
        "variables", "ok", "none points at a proxy that is not running"
    )


def check_client(settings: Settings, client: Client) -> Finding:
    """Its files are read even if it is not on PATH, since an editor's extension may use them."""
    written = client.name in clients_written(settings.home)
    launch = Launch(client.name, [], dict(os.environ), Path.cwd(), settings.home)
    try:
        urls = client.base_urls(launch)
    except SetupError as error:
        return Finding(client.name, "warn", str(error))
    way_out = (
        f"run `standfast setup {client.name} --undo`"
        if written
        else "take the address out of its config or your shell"
    )
    again = f"Run `standfast setup {client.name} --write` again" if written else "Point it there"
    if fault := _fault(settings, urls, way_out, again):
        return Finding(client.name, fault.verdict, f"{client.title} {fault.detail}")
    if launch.warnings:
        return Finding(client.name, "warn", " ".join(launch.warnings))
    ours = [origin_of(url) for url in urls if _is_the_proxys(settings, url)]
    return _check_version(client, f"set up for the proxy at {ours[0]}" if ours else "")


def _fault(
    settings: Settings, urls: Iterable[str], way_out: str, again: str = "Point it there"
) -> Finding | None:
    """What is wrong with the addresses on this machine. The detail lacks its subject."""
    local = [url for url in urls if origin_of(url) and host_and_port(url)[0] in LOOPBACK]
    for url in local:
        if _is_the_proxys(settings, url) and not _answers(settings, origin := origin_of(url)):
            problem = "another program has that port" if is_listening(url) else "it is not running"
            remedy = f"Run {start_command(settings.home)}. To do without the proxy, {way_out}."
            # One that `run` started will go, so it is no place to point a client at.
            if (server := find_server(settings.home)) and server.started_by != "run":
                problem, remedy = f"the proxy runs at {server.url}", f"{again}, or {way_out}."
            elif (port := host_and_port(url)[1]) != usual_port(settings):
                remedy = f"Run `standfast service install --port {port}`. To do without the proxy, {way_out}."
            return Finding("", "fail", f"is set up for the proxy at {origin}, but {problem}. {remedy}")
    for url in local:
        provider = origin_of(provider_behind(url))
        if provider and urlsplit(url).path.startswith(TO) and not _relays_to(settings, provider):
            remedy = "Run `standfast setup CLIENT --write` again"
            return Finding(
                "", "fail", f"asks the proxy for {provider}, which it refuses. {remedy}, or {way_out}."
            )
        if not is_listening(url):
            return Finding(
                "",
                "warn",
                f"points at {origin_of(url)}, where nothing listens. Start that server, or {way_out}.",
            )
    return None


def _is_the_proxys(settings: Settings, url: str) -> bool:
    """Another port on this machine may be a local model's, which need not run all day."""
    if not origin_of(url) or host_and_port(url)[0] not in LOOPBACK:
        return False
    ports = {DEFAULT_PORT, settings.port, settings.intercept_port, usual_port(settings)}
    ports |= {host_and_port(last)[1]} if origin_of(last := last_url(settings.home)) else set()
    return host_and_port(url)[1] in ports or urlsplit(url).path.startswith((TO, PROJECT))


def _relays_to(settings: Settings, origin: str) -> bool:
    """A new home has forgotten the providers that `setup --write` admitted."""
    configured = [origin_of(provider.url) for provider in Router(settings).providers.values()]
    return origin in configured or is_admitted(settings.home, origin)


def _answers(settings: Settings, origin: str) -> bool:
    # The forward proxy has no health route.
    return (
        is_listening(origin)
        if host_and_port(origin)[1] == settings.intercept_port
        else bool(health_at(origin))
    )


def _check_version(client: Client, set_up: str) -> Finding:
    if not (program := shutil.which(client.name)):
        return Finding(client.name, "ok", f"{set_up}, but not on PATH" if set_up else "not installed")
    try:
        ran = subprocess.run(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_VERSION_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return Finding(
            client.name, "warn", f"`{one_line(program)} --version` fails. Reinstall it: `{client.install}`."
        )
    found = _VERSION.search(f"{ran.stdout}\n{ran.stderr}")
    version = found[0] if found else "an unknown version"
    tested = "" if version == client.tested else f" (tested with {client.tested})"
    return Finding(client.name, "ok", f"{version}{tested}; {set_up or f'`standfast run -- {client.name}`'}")
