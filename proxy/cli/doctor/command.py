"""`standfast doctor`."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from functools import partial
from typing import Annotated, TypeVar

import typer
from rich.table import Table
from typer import Option

from ledger.errors import StandfastError
from ledger.language.masking import MASK
from proxy import settings
from proxy.addresses import origin_of
from proxy.api.login import is_logged_in
from proxy.cli.arguments import AsJson
from proxy.cli.doctor import Finding, clients, machine
from proxy.cli.doctor.upstreams import Probe, check_upstream
from proxy.cli.launch.clients import CLIENTS
from proxy.cli.launch.managers import adopt_service_settings
from proxy.cli.output import console, print_json, text
from proxy.home import SetupError, home_path
from proxy.presence import find_server
from proxy.rejection import Rejection
from proxy.relay.routing import DEFAULT, UPSTREAM_HEADER, Router, shown
from proxy.relay.upstream import Upstream
from proxy.server.listening import leads_to, looping
from proxy.settings import Settings
from rewriters.dialects import DIALECTS

T = TypeVar("T")
_STYLES = {"ok": "green", "warn": "yellow", "fail": "bold red"}


def doctor(
    probe: Annotated[
        bool,
        Option("--probe", help="Ask your model to repeat a word from a pin. Up to 7 small, paid requests."),
    ] = False,
    model: Annotated[str, Option(help="The model to probe.")] = "",
    dialect: Annotated[str, Option(help=f"The API to probe: {', '.join(DIALECTS)}.")] = "chat",
    upstream: Annotated[
        str, Option(help="A URL to check in place of `upstream`, or the name of one to probe.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Check the settings, home, port, upstreams, service and clients. Exits 1 if a check fails."""
    dialect = dialect.strip().lower()
    if probe and not model:
        raise SetupError("--probe needs to know which model to ask. Add --model NAME.")
    if dialect not in DIALECTS:
        raise SetupError(f"--dialect takes one of: {', '.join(DIALECTS)}.")
    adopt_service_settings(home_path())
    findings = asyncio.run(_examine(upstream, model if probe else "", dialect))
    if as_json:
        print_json([asdict(finding) for finding in findings])
    else:
        table = Table.grid(padding=(0, 2))
        for wraps in (False, False, True):
            table.add_column(no_wrap=not wraps, overflow="fold")
        for found in findings:
            table.add_row(
                text(found.verdict, _STYLES[found.verdict]), text(found.check, "bold"), text(found.detail)
            )
        console.print(table)
    raise typer.Exit(any(finding.verdict == "fail" for finding in findings))


async def _examine(upstream: str, model: str, dialect: str) -> list[Finding]:
    url, name = (upstream, "") if "://" in upstream else (None, upstream)
    try:
        chosen = settings.load(upstream=url)
        # The server's key is for the configured upstream, and for no other that is named here.
        if url and chosen.upstream_key and origin_of(url) != origin_of(settings.load().upstream):
            chosen = chosen.model_copy(update={"upstream_key": None})
        server = await asyncio.to_thread(find_server, chosen.home)
        # A running proxy may have been given its upstream as a flag.
        if server and "upstream" not in chosen.model_fields_set and server.upstream != shown(chosen.upstream):
            if model and not name and MASK in server.upstream:
                raise SetupError("The running proxy's upstream may hold a key. Give its URL with --upstream.")
            chosen = settings.load(upstream=server.upstream)
        router, client = Router(chosen), Upstream(chosen.upstream_ca)
    except StandfastError as error:
        return [
            Finding("settings", "fail", str(error)),
            await _checked("home", machine.check_home, home_path()),
        ]
    checks: list[Awaitable[Finding]] = [
        _checked("home", machine.check_home, chosen.home),
        _checked("ledger", machine.check_ledger, chosen),
    ]
    # After a login the team's server relays, so this machine needs no port and no way to a provider.
    if server or upstream or model or not is_logged_in(chosen.home):
        checks.append(_checked("port", partial(machine.check_port, chosen), server))
        checks += (_check_upstream(chosen, client, router, each) for each in router.providers)
    checks += [
        _checked("tokenizer", machine.check_tokenizer, chosen),
        _checked("CA", machine.check_authority, chosen),
        _checked("service", machine.check_service, chosen),
        _checked("variables", clients.check_variables, chosen),
        *(_checked(each.name, partial(clients.check_client, chosen), each) for each in CLIENTS.values()),
    ]
    try:
        findings = [Finding("settings", "ok", "valid"), *await asyncio.gather(*checks)]
        if model:
            api = DIALECTS[dialect]
            target = router.route(
                api.path_for(model, api.path), "", {UPSTREAM_HEADER: DEFAULT if url else name}
            )
            findings += await Probe(client, target, api, model).run()
    except Rejection as error:
        findings.append(Finding("probe", "fail", str(error)))
    finally:
        await client.close()
    return findings


async def _checked(name: str, check: Callable[[T], Finding], subject: T) -> Finding:
    try:
        return await asyncio.to_thread(check, subject)
    except StandfastError as error:
        return Finding(name, "fail", str(error))


async def _check_upstream(chosen: Settings, client: Upstream, router: Router, name: str) -> Finding:
    provider = router.providers[name]
    if leads_to(provider.url, chosen.host, chosen.port):
        return Finding(f"upstream {name}", "fail", str(looping(provider.url)))
    found = await check_upstream(client, name, provider)
    if found.verdict == "fail" and router.is_optional(name):
        return Finding(found.check, "warn", f"{found.detail} Only Gemini's requests need it.")
    return found
