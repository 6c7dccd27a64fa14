"""The variables that decide which proxy an agent's connections take, and whom they trust."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from proxy.addresses import host_and_port
from proxy.cli.launch.clients.client import Launch
from proxy.cli.launch.route import Route
from proxy.home import certificate_errors
from proxy.intercept.scope import Handover, ModelHosts, authority_for
from proxy.network import is_exempt


def _exempt(launch: Launch) -> list[str]:
    listed = f"{launch.environment.get('no_proxy', '')},{launch.environment.get('NO_PROXY', '')}"
    return list(dict.fromkeys(entry.strip() for entry in listed.split(",") if entry.strip()))


def _set(launch: Launch, name: str, value: str) -> None:
    launch.environment[name] = launch.environment[name.lower()] = value


def reach_directly(launch: Launch, route: Route) -> None:
    """A company's proxy cannot reach this machine's loopback."""
    proxied = any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in launch.environment)
    if proxied and not route.team and "*" not in (exempt := _exempt(launch)):
        _set(launch, "NO_PROXY", ",".join(dict.fromkeys([*exempt, host_and_port(route.root)[0]])))


def trust_team(launch: Launch, ca: Path) -> None:
    from certs import environment_trusting

    with certificate_errors():
        launch.environment |= environment_trusting(ca, launch.scratch, launch.environment)


@contextmanager
def intercepted(
    launch: Launch, route: Route, hosts: ModelHosts, ca: Path | None, distrusted: Callable[[str], None]
) -> Iterator[None]:
    """Run a forward proxy for this one agent. It hands requests to the running proxy, or to a team's server."""
    from certs import child_environment
    from proxy.intercept.engine import forward_proxy

    authority = authority_for(route.home, hosts)
    with certificate_errors():
        launch.environment |= child_environment(authority, launch.environment)
    # Every account can reach the port, and it adds the team's token and the login of the machine's own proxy.
    password = secrets.token_urlsafe(24)
    handover = Handover(hosts, route.base, route.admit, distrusted, password=password, ca=ca)
    with forward_proxy(handover, authority.folder, "127.0.0.1", 0) as port:
        for name in ("HTTPS_PROXY", "HTTP_PROXY"):
            _set(launch, name, f"http://standfast:{password}@127.0.0.1:{port}")
        # The forward proxy still honours the entries that the agent loses.
        _set(launch, "NO_PROXY", ",".join(entry for entry in _exempt(launch) if not _hides(entry, hosts)))
        launch.environment["NODE_USE_ENV_PROXY"] = "1"
        yield


def _hides(entry: str, hosts: ModelHosts) -> bool:
    return any(is_exempt(host.replace("*", "any"), port or 443, entry) for host, port in hosts.places)
