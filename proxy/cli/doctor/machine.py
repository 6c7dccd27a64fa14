"""The checks of this machine: home, ledger, port, tokenizer, CA and service."""

import os
import stat
import tempfile
import threading
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from certs.authority import key_file
from certs.issuing import Identity
from ledger.errors import StandfastError
from proxy.api.login import saved_login
from proxy.cli.calling import call
from proxy.cli.doctor import Finding
from proxy.cli.launch.managers import manager, service_variables
from proxy.cli.launch.on_demand import last_words
from proxy.home import make_home, open_database, writing_in
from proxy.intercept import require_mitmproxy
from proxy.intercept.scope import authority_folder, model_hosts
from proxy.operations.listing import list_sessions
from proxy.pipeline import tokenizer
from proxy.presence import Presence, find_server
from proxy.server.listening import is_free
from proxy.settings import Settings

_VOCABULARY_SECONDS = 15


def check_home(home: Path) -> Finding:
    with writing_in(home):
        tempfile.TemporaryFile(dir=make_home(home)).close()
    if _is_open_to_others(home):
        return Finding("home", "warn", f"Others can look into {home}. Close it with `chmod 700`.")
    return Finding("home", "ok", str(home))


def _is_open_to_others(path: Path) -> bool:
    return os.name == "posix" and bool(stat.S_IMODE(path.stat().st_mode) & 0o077)


def check_ledger(settings: Settings) -> Finding:
    if login := saved_login(settings.home):
        call(list_sessions, limit=1)
        return Finding("ledger", "ok", f"the team's server at {login.url} accepts your token")
    with closing(open_database(settings.home, settings.database)) as database:
        return Finding("ledger", "ok", database.where)


def check_port(settings: Settings, server: Presence | None) -> Finding:
    if server and server.health != "ok":
        return Finding(
            "port", "fail", f"The proxy at {server.url} is {server.health}. Its log gives the cause."
        )
    if server:
        return Finding("port", "ok", f"the proxy is running at {server.url}")
    for port, flag in ((settings.port, "--port"), (settings.intercept_port, "--intercept-port")):
        if port is not None and not is_free(settings.host, port):
            remedy = f"Stop what holds it, or choose another with {flag}."
            return Finding(
                "port", "fail", f"Port {port} on {settings.host} is in use or closed to you. {remedy}"
            )
    return Finding(
        "port", "ok", f"{settings.port} is free; `standfast serve` or `standfast run` starts the proxy"
    )


def check_tokenizer(settings: Settings) -> Finding:
    if settings.tokenizer == "estimate":
        return Finding("tokenizer", "ok", "token counts are estimated, as set")
    loaded = threading.Event()

    def load() -> None:
        with suppress(Exception):
            tokenizer.load()
            loaded.set()

    # The download has no timeout of its own.
    thread = threading.Thread(target=load, daemon=True)
    thread.start()
    thread.join(_VOCABULARY_SECONDS)
    if loaded.is_set():
        return Finding("tokenizer", "ok", f"tiktoken has {tokenizer.ENCODING}")
    return Finding(
        "tokenizer",
        "warn",
        "tiktoken could not fetch its vocabulary, so token counts are estimates. "
        'Point TIKTOKEN_CACHE_DIR at a copy, or set tokenizer = "estimate".',
    )


def check_authority(settings: Settings) -> Finding:
    wanted, folder = settings.intercept_port is not None, authority_folder(settings.home)
    model_hosts(settings)
    try:
        require_mitmproxy()
        note = ""
    except StandfastError as error:
        if wanted:
            raise
        note = f". {error}"
    if not key_file(folder).exists():
        return Finding("CA", "ok", f"none yet; only interception uses one{note}")
    return _check_existing(folder, note)


def _check_existing(folder: Path, note: str) -> Finding:
    key = key_file(folder)
    try:
        expires = Identity.from_pem(key.read_bytes()).certificate.not_valid_after_utc
    except (OSError, ValueError, TypeError):
        return Finding("CA", "fail", f"{key} is damaged. Run `standfast certs rotate`.")
    if _is_open_to_others(key):
        return Finding("CA", "fail", f"Others can read the key {key}. Run `standfast certs rotate`.")
    if expires < datetime.now(UTC) + timedelta(days=14):
        return Finding("CA", "warn", f"It ends on {expires:%Y-%m-%d}. `standfast certs trust` renews it.")
    return Finding("CA", "ok", f"good until {expires:%Y-%m-%d}{note}")


def check_service(settings: Settings) -> Finding:
    if not service_variables(settings.home):
        return Finding("service", "ok", "not installed; `standfast service install` keeps the proxy running")
    if (server := find_server(settings.home)) and server.started_by == "service":
        return Finding("service", "ok", f"running, from {manager().file}")
    remedy = "Run `standfast service start`."
    if manager().state().failed:
        return Finding("service", "fail", f"It has failed. {last_words(settings.home)} {remedy}")
    return Finding("service", "warn", f"It is installed, but stopped. {remedy}")
