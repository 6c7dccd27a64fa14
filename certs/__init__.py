"""The local certificate authority. Keys live in the home folder, never here.

Importing this package loads `cryptography`, so import it where it is needed.
"""

from certs.authority import Authority, ensure_authority, rotate_authority
from certs.errors import CertificateError
from certs.server import ServerCertificate, ensure_server_certificate
from certs.trust import child_environment, environment_trusting, trust_steps, write_bundle

__all__ = [
    "Authority",
    "CertificateError",
    "ServerCertificate",
    "child_environment",
    "ensure_authority",
    "ensure_server_certificate",
    "environment_trusting",
    "rotate_authority",
    "trust_steps",
    "write_bundle",
]
