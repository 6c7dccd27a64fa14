"""One certificate authority in a folder, limited to the hosts that it is asked for."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes

from certs.errors import CertificateError
from certs.files import PRIVATE, PUBLIC, locked, write_atomically
from certs.hosts import is_within, normalise, permitted_by
from certs.issuing import Identity, issue_authority

_CERTIFICATE_FILE = "standfast-ca.pem"
BUNDLE_FILE = "standfast-bundle.pem"


@dataclass(frozen=True)
class Authority:
    folder: Path
    """Also serves as mitmproxy's `confdir`. Set `upstream_cert` to false: names that it would copy from
    the real certificate break the constraints."""
    hosts: tuple[str, ...]
    """What it may sign for. A name includes its subdomains."""
    fingerprint: str
    expires: datetime

    @property
    def certificate(self) -> Path:
        """The public certificate, for clients."""
        return self.folder / _CERTIFICATE_FILE

    @property
    def key_and_certificate(self) -> Path:
        return key_file(self.folder)


def key_file(folder: Path) -> Path:
    """Where an authority keeps its key and certificate, under the name that mitmproxy looks for."""
    return folder / "mitmproxy-ca.pem"


def ensure_authority(folder: Path, hosts: Iterable[str], *, now: datetime | None = None) -> Authority:
    """The folder's authority, created, widened to new hosts or renewed as needed.

    It never narrows: another process may be serving the other hosts, and only a new key really withdraws one.
    """
    wanted = normalise(hosts)
    with locked(folder):
        return ensure_while_locked(folder, wanted, now or datetime.now(UTC))[0]


def rotate_authority(folder: Path, hosts: Iterable[str], *, now: datetime | None = None) -> Authority:
    """Replace the key, and limit the new authority to exactly these hosts."""
    wanted = _domains(normalise(hosts))
    with locked(folder):
        identity = issue_authority(wanted, now or datetime.now(UTC), succeeding=None)
        # The bundle would go on vouching for the old key.
        (folder / BUNDLE_FILE).unlink(missing_ok=True)
        return _save(folder, identity)


def ensure_while_locked(folder: Path, hosts: tuple[str, ...], now: datetime) -> tuple[Authority, Identity]:
    """`ensure_authority` for a caller that holds the lock."""
    identity, permitted = _load(key_file(folder))
    missing = [host for host in _domains(hosts) if not is_within(host, permitted)]
    if identity and not missing and identity.is_current(now):
        return _save(folder, identity), identity
    identity = issue_authority(normalise([*permitted, *missing]), now, succeeding=identity)
    return _save(folder, identity), identity


def _domains(hosts: tuple[str, ...]) -> tuple[str, ...]:
    return normalise(host.removeprefix("*.") for host in hosts)


def _load(path: Path) -> tuple[Identity | None, tuple[str, ...]]:
    if not path.exists():
        return None, ()
    try:
        identity = Identity.from_pem(path.read_bytes())
        return identity, permitted_by(identity.certificate)
    except (ValueError, TypeError, UnsupportedAlgorithm, x509.ExtensionNotFound) as error:
        raise CertificateError(
            f"{path} is damaged, or is not an authority that standfast made. Restore it from a backup, "
            "or run `standfast certs rotate` to replace it; clients must then trust the new one."
        ) from error


def _save(folder: Path, identity: Identity) -> Authority:
    # The key file is the source of truth. Deriving the certificate each time mends a crash between the two writes.
    write_atomically(key_file(folder), identity.pem(), PRIVATE)
    write_atomically(folder / _CERTIFICATE_FILE, identity.certificate_pem(), PUBLIC)
    certificate = identity.certificate
    fingerprint = certificate.fingerprint(hashes.SHA256()).hex(":").upper()
    return Authority(
        folder.absolute(), permitted_by(certificate), fingerprint, certificate.not_valid_after_utc
    )
