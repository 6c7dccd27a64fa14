"""TLS for the listener: with the team's own certificate, or one that standfast issues."""

import ssl
from pathlib import Path

from proxy.home import SetupError, certificate_errors
from proxy.settings import Settings

FOLDER = "tls"


class Tls:
    def __init__(self, settings: Settings) -> None:
        if settings.tls_key and not settings.tls_cert:
            raise SetupError("`tls_key` needs `tls_cert`, the certificate that goes with it.")
        if settings.tls_cert and settings.tls_hosts:
            raise SetupError(
                "Set `tls_cert` for a certificate of yours or `tls_hosts` to be issued one, not both."
            )
        self._settings = settings
        self.authority: Path | None = None
        """The certificate that teammates must trust, if standfast issued the server's."""
        self.context = _context()
        self.pem = b""
        """The chain and key in `context`, for the forward proxy, which uses another TLS library."""
        self.reload()

    def reload(self) -> None:
        """Load a renewed certificate. A bad one leaves the old in place."""
        certificate, key = self._settings.tls_cert or self._issued(), self._settings.tls_key
        try:
            for context in (_context(), self.context):
                # Without a password to try, OpenSSL would ask the terminal for one.
                context.load_cert_chain(certificate, key, password="")
            self.pem = b"\n".join(file.read_bytes() for file in (certificate, key) if file)
        except OSError as error:
            files = f"{certificate} and {key}" if key else str(certificate)
            cause = (
                "TLS needs a PEM certificate and its own private key, without a passphrase"
                if isinstance(error, ssl.SSLError)
                else error.strerror
            )
            raise SetupError(f"Cannot use {files}: {cause}. Check `tls_cert` and `tls_key`.") from error

    def _issued(self) -> Path:
        from certs import ensure_server_certificate

        with certificate_errors():
            issued = ensure_server_certificate(self._settings.home / FOLDER, self._settings.tls_hosts)
        self.authority = issued.authority.certificate
        return issued.key_and_certificate


def _context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.set_alpn_protocols(["http/1.1"])
    return context
