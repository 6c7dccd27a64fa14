"""`standfast serve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from proxy.app import App

_TOLD = "privacy-notice-shown"


def serve(
    port: Annotated[int | None, Option(help="Port to listen on.", show_default="7878")] = None,
    upstream: Annotated[
        str | None, Option(help="Base URL of the model API.", show_default="https://api.openai.com/v1")
    ] = None,
    host: Annotated[str | None, Option(help="Address to listen on.", show_default="127.0.0.1")] = None,
    upstream_ca: Annotated[
        Path | None, Option(help="A CA certificate to trust for the upstream, as well as the system's.")
    ] = None,
    carrier: Annotated[
        str | None, Option(help="How pins travel: auto, developer, system or user.", show_default="auto")
    ] = None,
    pin_budget: Annotated[int | None, Option(help="Most tokens in one pin.", show_default="6000")] = None,
    gate: Annotated[
        str | None, Option(help='On an unproven "done": off, warn or enforce.', show_default="warn")
    ] = None,
    observe: Annotated[bool, Option("--observe", help="Record and report, but add no pin.")] = False,
    on_error: Annotated[
        str | None, Option(help="If the ledger fails: forward or refuse.", show_default="forward")
    ] = None,
    intercept_port: Annotated[
        int | None, Option(help="Also be a forward proxy on this port, for clients whose base URL is fixed.")
    ] = None,
    team: Annotated[
        bool, Option("--team", help="Serve several people, each with a token. Allows any --host.")
    ] = False,
    public_url: Annotated[str | None, Option(help="The URL by which the team reaches this server.")] = None,
    tls_cert: Annotated[Path | None, Option(help="Speak TLS with this PEM certificate chain.")] = None,
    tls_key: Annotated[Path | None, Option(help="Its private key, if that is in another file.")] = None,
    tls_hosts: Annotated[
        str | None, Option(help="Speak TLS with a certificate that standfast issues for these names.")
    ] = None,
    log_format: Annotated[str | None, Option(help="text or json.", show_default="text")] = None,
) -> None:
    """Start the proxy, and print the line that points an agent at it.

    Each option is also a key in config.toml in the home folder, and a variable STANDFAST_<KEY>.
    """
    from proxy import server, settings

    chosen = settings.load(
        port=port,
        upstream=upstream,
        host=host,
        upstream_ca=upstream_ca,
        carrier=carrier,
        pin_budget=pin_budget,
        gate=gate,
        mode="observe" if observe else None,
        on_error=on_error,
        intercept_port=intercept_port,
        team=team or None,
        public_url=public_url,
        tls_cert=tls_cert,
        tls_key=tls_key,
        tls_hosts=tls_hosts,
        log_format=log_format,
    )
    server.serve(chosen, _greet)


def _greet(app: "App") -> None:
    from proxy.journal import log
    from proxy.relay.routing import shown

    settings = app.settings
    mode = ", observing only" if settings.mode == "observe" else ""
    relaying = f"standfast is relaying to {shown(settings.upstream)}{mode}"
    lines = [f"{relaying}. Point your agent at it:", "", f"  export OPENAI_BASE_URL={app.public_url}/v1", ""]
    if settings.team:
        lines = [f"{relaying}, for a team. Each person points their agent at it:", "", *_team_greeting(app)]
    if app.tls and app.tls.authority:
        lines += [f"Clients must trust this CA certificate: {app.tls.authority}", ""]
    # Those who can read the ledger change with --team, so the notice is due again.
    told = settings.home / (f"{_TOLD}-team" if settings.team else _TOLD)
    if not told.exists():
        lines += [_privacy_notice(app), ""]
        told.touch(0o600)
    if settings.log_format == "json":
        log.info(
            "%s", "\n".join(lines).strip(), extra={"event": "Started", "fields": {"url": app.public_url}}
        )
    else:
        print("\n".join(lines), flush=True)


def _team_greeting(app: "App") -> list[str]:
    settings = app.settings
    lines = [f"  export OPENAI_BASE_URL={app.public_url}/t/TOKEN/v1"]
    if settings.upstream_key:
        lines.append("  export OPENAI_API_KEY=TOKEN    # to use the server's key")
    lines += ["", "`standfast users add NAME` makes a token.", ""]
    if not app.public_url.startswith("https:") and settings.host not in ("127.0.0.1", "::1", "localhost"):
        lines += ["WARNING: tokens and prompts cross the network unencrypted. Add --tls-hosts NAME.", ""]
    return lines


def _privacy_notice(app: "App") -> str:
    settings = app.settings
    days = (
        f"for {settings.retention_days:g} days after a session's last request"
        if settings.retention_days
        else "until you erase them"
    )
    bodies = (
        f"Request and reply bodies are kept {days}"
        if settings.archive == "full"
        else "Of bodies, only hashes are kept"
    )
    where = "your database" if settings.database else settings.home
    typed = "What people type" if settings.team else "What you typed"
    others = [name for name in ("extractor_url", "webhook_url") if getattr(settings, name)]
    readers = (
        "Each member can read their own sessions. Auditors, admins, this account and whoever holds the\n"
        "  admin token can read everyone's, and standfast records each time that it shows them one."
        if settings.team
        else "Only your account, and whoever holds the API token, can read it."
    )
    return (
        f"What is kept, in {where}:\n"
        f"  {bodies}.\n"
        f"  {typed}, the pins and the record of each request stay until `standfast forget`.\n"
        "  Keys in headers and URLs are never stored. "
        f"Nothing is sent anywhere but to {' and '.join(['the upstream', *others])}.\n"
        f"  {readers}"
    )
