"""Make a client trust the authority. Nothing here changes a system store."""

import os
import re
import shlex
import ssl
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from certs.authority import BUNDLE_FILE, Authority
from certs.errors import CertificateError
from certs.files import PUBLIC, locked, write_atomically

# Node adds its file to its own roots; the others use theirs instead. The bundle suits both.
_VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "CODEX_CA_CERTIFICATE",
)
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]++-----END CERTIFICATE-----")
_HASHED_NAME = re.compile(r"[0-9a-f]{8}\.\d+")


def write_bundle(authority: Authority, environment: Mapping[str, str] = os.environ) -> Path:
    """One file with the system's roots, those that the environment already names, and the authority."""
    return _bundle(authority.certificate, authority.folder, environment)


def _bundle(certificate: Path, folder: Path, environment: Mapping[str, str]) -> Path:
    path = folder / BUNDLE_FILE
    named = {Path(environment[name]) for name in _VARIABLES if environment.get(name)}
    with locked(folder):
        # Inside `standfast run` the variables name the bundle itself, which keeps a company's roots in it.
        roots = [*_system_roots(), *(root for file in sorted(named) for root in _read(file))]
        if not roots:
            raise CertificateError(
                "No root certificates were found, so an agent could reach no other host. "
                "Install the ca-certificates package, or set SSL_CERT_FILE to a file of roots."
            )
        write_atomically(path, b"\n".join(dict.fromkeys([*roots, *_read(certificate)])) + b"\n", PUBLIC)
    return path


def child_environment(authority: Authority, environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The variables to add, so that one process trusts the authority beside all that it trusted before."""
    return dict.fromkeys(_VARIABLES, str(write_bundle(authority, environment)))


def environment_trusting(ca: Path, folder: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """`child_environment` for someone else's CA certificate. The bundle is written in `folder`."""
    if not _read(ca):
        raise CertificateError(f"{ca} cannot be read, or holds no PEM certificate. Get a new copy of it.")
    return dict.fromkeys(_VARIABLES, str(_bundle(ca, folder, environment)))


def _read(path: Path) -> list[bytes]:
    try:
        return [pem.replace(b"\r", b"") for pem in _PEM.findall(path.read_bytes())]
    except OSError:
        return []


def _system_roots() -> list[bytes]:
    paths = ssl.get_default_verify_paths()
    roots = _read(Path(paths.openssl_cafile))
    with suppress(OSError):
        files = sorted(Path(paths.capath or paths.openssl_capath).iterdir())
        roots += [root for file in files if _HASHED_NAME.fullmatch(file.name) for root in _read(file)]
    if sys.platform == "win32":
        stored = ssl.create_default_context().get_ca_certs(binary_form=True)
        roots += [ssl.DER_cert_to_PEM_cert(root).strip().encode() for root in stored]
    if not roots:
        # Python from python.org on macOS has no roots of its own.
        roots = _read(Path("/etc/ssl/cert.pem")) or _read(Path("/etc/ssl/certs/ca-certificates.crt"))
    return roots


def trust_steps(authority: Authority, bundle: Path, platform: str = sys.platform) -> str:
    """What a person can do to trust the authority, narrowest first. `platform` is as in `sys.platform`."""
    if platform == "win32":
        shell = [f"$env:{name} = {_powershell(bundle)}" for name in _VARIABLES]
        certificate = _powershell(authority.certificate)
        store = [f"certutil -user -addstore Root {certificate}"]
        undo = ["certmgr.msc   # delete 'standfast CA' under Trusted Root Certification Authorities"]
    else:
        shell = [f"export {name}={shlex.quote(str(bundle))}" for name in _VARIABLES]
        store, undo = _unix_store(shlex.quote(str(authority.certificate)), platform)
    sections = {
        "To trust it in one shell, and nowhere else:": shell,
        "Only if a client ignores those variables, add it to the system's store:": store,
        "To take it out again, and before you rotate it:": undo,
    }
    heading = (
        f"Certificate: {authority.certificate}\nSHA-256:     {authority.fingerprint}\n"
        f"Signs for:   {', '.join(authority.hosts)}\nExpires:     {authority.expires:%Y-%m-%d}"
    )
    return "\n\n".join([heading, *("\n  ".join([title, *lines]) for title, lines in sections.items())]) + "\n"


def _powershell(path: Path) -> str:
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", str(path)) + "'"


def _unix_store(certificate: str, platform: str) -> tuple[list[str], list[str]]:
    if platform == "darwin":
        keychain = "~/Library/Keychains/login.keychain-db"
        return (
            [f"security add-trusted-cert -r trustRoot -p ssl -k {keychain} {certificate}"],
            [f"security delete-certificate -t -c 'standfast CA' {keychain}"],
        )
    debian = "/usr/local/share/ca-certificates/standfast.crt"
    return (
        [
            f"sudo cp {certificate} {debian} && sudo update-ca-certificates   # Debian, Ubuntu",
            f"sudo trust anchor --store {certificate}   # Fedora, Arch",
        ],
        [
            f"sudo rm {debian} && sudo update-ca-certificates --fresh   # Debian, Ubuntu",
            f"sudo trust anchor --remove {certificate}   # Fedora, Arch",
        ],
    )
