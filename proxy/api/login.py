"""The team's server that this machine's commands use, as `standfast login` saved it."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from proxy.addresses import IN_PATH
from proxy.home import SetupError, make_home, read_text, write_private

_FILE, _CA = "login.json", "login-ca.pem"


@dataclass(frozen=True, slots=True)
class Login:
    url: str
    """The server's root, with no /v1 and no slash at the end."""
    token: str = field(repr=False)
    ca: Path | None = None
    """A CA certificate to trust for it."""

    @property
    def root(self) -> str:
        """The URL with the token in its path, for a client that can send no header of its own."""
        return f"{self.url}{IN_PATH}{self.token}"


def is_logged_in(home: Path) -> bool:
    return (home / _FILE).exists()


def saved_login(home: Path) -> Login | None:
    if not is_logged_in(home):
        return None
    path = home / _FILE
    try:
        saved = json.loads(read_text(path))
        return Login(saved["url"].strip(), saved["token"].strip(), home / _CA if saved.get("ca") else None)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise SetupError(f"{path} is damaged. Run `standfast login` again, or `standfast logout`.") from error


def save_login(home: Path, login: Login) -> None:
    make_home(home)
    if login.ca:
        write_private(home / _CA, read_text(login.ca))
    write_private(home / _FILE, json.dumps({"url": login.url, "token": login.token, "ca": bool(login.ca)}))


def forget_login(home: Path) -> bool:
    """Delete the saved login, and say whether there was one."""
    found = is_logged_in(home)
    for name in (_FILE, _CA):
        (home / name).unlink(missing_ok=True)
    return found
