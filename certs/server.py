"""The certificate with which a team's server speaks TLS."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm

from certs.authority import Authority, ensure_while_locked
from certs.files import PRIVATE, locked, write_atomically
from certs.hosts import alternative_names, normalise
from certs.issuing import Identity, issue_server

_SERVER_FILE = "server.pem"


@dataclass(frozen=True)
class ServerCertificate:
    key_and_certificate: Path
    """A `certfile` that needs no `keyfile`."""
    hosts: tuple[str, ...]
    expires: datetime
    authority: Authority


def ensure_server_certificate(
    folder: Path, hosts: Iterable[str], *, now: datetime | None = None
) -> ServerCertificate:
    """A certificate for these names and addresses, signed by the folder's authority.

    Give it a folder of its own: teammates should not trust an authority that can sign for model hosts.
    """
    wanted, now = normalise(hosts), now or datetime.now(UTC)
    with locked(folder):
        authority, signer = ensure_while_locked(folder, wanted, now)
        path = authority.folder / _SERVER_FILE
        identity = _reusable(path, wanted, signer, now) or issue_server(wanted, now, signer)
        write_atomically(path, identity.pem(), PRIVATE)
    return ServerCertificate(path, wanted, identity.certificate.not_valid_after_utc, authority)


def _reusable(path: Path, hosts: tuple[str, ...], signer: Identity, now: datetime) -> Identity | None:
    try:
        identity = Identity.from_pem(path.read_bytes())
        identity.certificate.verify_directly_issued_by(signer.certificate)
        names = identity.certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (
        FileNotFoundError,
        ValueError,
        TypeError,
        InvalidSignature,
        UnsupportedAlgorithm,
        x509.ExtensionNotFound,
    ):
        return None
    return identity if names == alternative_names(hosts) and identity.is_current(now) else None
