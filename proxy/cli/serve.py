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
    )
    server.serve(chosen, _greet)


def _greet(app: "App") -> None:
    from proxy.relay.routing import shown

    settings = app.settings
    mode = ", observing only" if settings.mode == "observe" else ""
    lines = [f"standfast is relaying to {shown(settings.upstream)}{mode}. Point your agent at it:", ""]
    lines += [f"  export OPENAI_BASE_URL={app.url}/v1", ""]
    if not (settings.home / _TOLD).exists():
        lines += [_privacy_notice(app), ""]
        (settings.home / _TOLD).touch(0o600)
    print("\n".join(lines), flush=True)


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
    return (
        f"What is kept, in {where}:\n"
        f"  {bodies}.\n"
        "  What you typed, the pins and the record of each request stay until `standfast forget`.\n"
        "  Keys in headers and URLs are never stored. Nothing is sent anywhere but to the upstream.\n"
        "  Only your account, and whoever holds the API token, can read it."
    )
