"""Reads `database_url`. No message quotes it: in a mistyped URL, any part may be the password."""

from dataclasses import dataclass, field
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from ledger.errors import LedgerError

APPLICATION = "standfast"

_SCHEMES = ("postgresql", "postgres", "postgresql+psycopg")
_FORM = "It should read postgresql://USER:PASSWORD@HOST:5432/DATABASE"
_ESCAPES = "In a user name or password, write @ as %40, / as %2F, & as %26, % as %25 and a space as %20."
# The URL can set each of these otherwise.
_DEFAULTS = {
    "connect_timeout": 3,
    "keepalives_idle": 30,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
    "application_name": APPLICATION,
}


@dataclass(frozen=True, slots=True)
class Address:
    shown: str
    parameters: dict[str, Any] = field(repr=False)


def read_address(url: str) -> Address:
    scheme, _, rest = url.strip().partition("://")
    if scheme.lower() not in _SCHEMES:
        raise LedgerError(f"`database_url` is not a PostgreSQL URL. {_FORM}. Leave it unset for SQLite.")
    given = _parameters(rest)
    if given is None:
        raise LedgerError(f"`database_url` cannot be read. {_FORM}. {_ESCAPES}")
    user = f"{given['user']}@" if "user" in given else ""
    port = f":{given['port']}" if "port" in given else ""
    host = given.get("host", given.get("hostaddr", ""))
    host, socket = ("", f"?host={host}") if host.startswith("/") else (host, "")
    shown = f"postgresql://{user}{host}{port}/{given.get('dbname', '')}{socket}"
    return Address(shown, _DEFAULTS | given | {"client_encoding": "UTF8"})


def _parameters(rest: str) -> dict[str, Any] | None:
    # libpq would take the rest of such a password for a host or a database, and print it in its errors.
    if rest.count("@") > 1 or "@" in rest.partition("/")[2] or "\0" in rest:
        return None
    try:
        given = conninfo_to_dict(f"postgresql://{rest}")
    except (psycopg.Error, UnicodeError):
        return None
    return given if all(port.isdigit() for port in str(given.get("port", "")).split(",") if port) else None
