"""What a server says as it starts: where to point an agent and, the first time, what it keeps."""

from typing import TYPE_CHECKING

from proxy.addresses import LOOPBACK
from proxy.log import log
from proxy.relay.routing import shown
from proxy.settings import Settings

if TYPE_CHECKING:
    from proxy.server.wiring import Server

_NOTICE_SHOWN = "privacy-notice-shown"


def greet(server: "Server") -> None:
    settings = server.settings
    mode = ", observing only" if settings.mode == "observe" else ""
    relaying = f"standfast is relaying to {shown(settings.upstream)}{mode}"
    lines = [
        f"{relaying}. Point your agent at it:",
        "",
        f"  export OPENAI_BASE_URL={server.public_url}/v1",
        "",
    ]
    if settings.team:
        lines = [
            f"{relaying}, for a team. Each person points their agent at it:",
            "",
            *_team_greeting(server),
        ]
    if server.tls and server.tls.authority:
        lines += [f"Clients must trust this CA certificate: {server.tls.authority}", ""]
    if settings.extractor == "upstream":
        spends = "The extractor is on: it asks each session's own model, and spends that session's API key."
        lines += [spends, "`standfast report` shows the cost.", ""]
    if notice := notice_due(settings):
        lines += [notice, ""]
    if settings.log_format == "json":
        log.info(
            "%s", "\n".join(lines).strip(), extra={"event": "Started", "fields": {"url": server.public_url}}
        )
    else:
        print("\n".join(lines), flush=True)


def _team_greeting(server: "Server") -> list[str]:
    settings = server.settings
    lines = [f"  export OPENAI_BASE_URL={server.public_url}/t/TOKEN/v1"]
    if settings.upstream_key:
        lines.append("  export OPENAI_API_KEY=TOKEN    # to use the server's key")
    lines += ["", "`standfast users add NAME` makes a token.", ""]
    if not server.public_url.startswith("https:") and settings.host not in LOOPBACK:
        lines += ["WARNING: tokens and prompts cross the network unencrypted. Add --tls-hosts NAME.", ""]
    return lines


def notice_due(settings: Settings) -> str:
    """The privacy notice, the first time that it is asked for."""
    # Those who can read the ledger change with --team, so the notice is due again.
    told = settings.home / (f"{_NOTICE_SHOWN}-team" if settings.team else _NOTICE_SHOWN)
    if told.exists():
        return ""
    told.touch(0o600)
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
    others = [f"`{name}`" for name in ("extractor_url", "webhook_url", "otlp_url") if getattr(settings, name)]
    download = (
        "  To count the tokens that it adds, tiktoken's vocabulary is downloaded once from OpenAI's file host.\n"
        '  That sends nothing about you or a session, and `tokenizer = "estimate"` turns it off.\n'
    ) * (settings.tokenizer == "tiktoken")
    readers = (
        "Each member can read their own sessions. Auditors, admins, this account and whoever holds the\n"
        "  admin token can read everyone's, and standfast records each time that it shows them one."
        if settings.team
        else "Only your account, and whoever holds the API token, can read it."
    )
    return (
        f"What is kept, in {where}:\n"
        f"  {bodies}.\n"
        f"  {typed}, what standfast added, and each request's record stay until `standfast forget`.\n"
        "  Keys in headers and URLs are never stored. "
        f"Sessions are sent nowhere but to {' and '.join(['the model provider', *others])}.\n"
        f"{download}  {readers}"
    )
