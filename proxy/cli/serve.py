"""`standfast serve`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option


def serve(
    context: Context,
    port: Annotated[int | None, Option(help="Port to listen on. Default: 7878.")] = None,
    upstream: Annotated[
        str | None, Option(help="Base URL of the model API. Default: https://api.openai.com/v1")
    ] = None,
    host: Annotated[str | None, Option(help="Address to listen on. Default: 127.0.0.1.")] = None,
    upstream_ca: Annotated[
        Path | None, Option(help="A CA certificate to trust for the upstream, as well as the system's.")
    ] = None,
    carrier: Annotated[
        str | None, Option(help="How pins travel: auto (default), developer, system or user.")
    ] = None,
    pin_budget: Annotated[int | None, Option(help="Most tokens in one pin. Default: 6000.")] = None,
    gate: Annotated[str | None, Option(help='On an unproven "done": off, warn (default) or enforce.')] = None,
    guard: Annotated[
        str | None, Option(help="On a call that breaks a rule: off, alert (default) or block.")
    ] = None,
    extractor: Annotated[
        str | None,
        Option(
            help="off (default), or upstream: each session's own model finds the rules, at its key's cost."
        ),
    ] = None,
    observe: Annotated[bool, Option("--observe", help="Record and report, but add no pin.")] = False,
    on_error: Annotated[str | None, Option(help="If the ledger fails: forward (default) or refuse.")] = None,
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
    log_format: Annotated[str | None, Option(help="text (default) or json.")] = None,
) -> None:
    """Start the proxy, and print the line that points an agent at it.

    Each option is also a key in config.toml in the home folder, and a variable STANDFAST_<KEY>.
    For --observe that is mode = "observe".
    """
    from proxy import settings
    from proxy.server import greeting, process

    # An option that was not given is None, so that the file or the variable holds.
    given = context.params | {"mode": "observe" if observe else None, "team": team or None}
    del given["observe"]
    process.serve(settings.load(**given), greeting.greet)
