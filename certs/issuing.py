"""Build and sign certificates. They carry every extension that strict verification asks for."""

import secrets
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from certs.hosts import alternative_names, name_constraints

AUTHORITY_LIFE = timedelta(days=3650)
SERVER_LIFE = timedelta(days=365)
RENEW_WITHIN = timedelta(days=30)
_CLOCK_SKEW = timedelta(days=2)


class Identity:
    """A key and its certificate. One file holds both, so they cannot be replaced out of step."""

    def __init__(self, key: rsa.RSAPrivateKey, certificate: x509.Certificate) -> None:
        self.key = key
        self.certificate = certificate

    @classmethod
    def from_pem(cls, pem: bytes) -> "Identity":
        key = serialization.load_pem_private_key(pem, password=None)
        certificate = x509.load_pem_x509_certificate(pem)
        if not isinstance(key, rsa.RSAPrivateKey) or key.public_key() != certificate.public_key():
            raise ValueError("the key does not belong to the certificate")
        return cls(key, certificate)

    def certificate_pem(self) -> bytes:
        return self.certificate.public_bytes(serialization.Encoding.PEM)

    def pem(self) -> bytes:
        key = self.key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        return key + self.certificate_pem()

    def is_current(self, now: datetime) -> bool:
        start, end = self.certificate.not_valid_before_utc, self.certificate.not_valid_after_utc
        return start <= now < end - RENEW_WITHIN


def issue_authority(hosts: tuple[str, ...], now: datetime, *, succeeding: Identity | None) -> Identity:
    """A successor keeps the key and the name, so an older copy goes on working for its own hosts."""
    key = succeeding.key if succeeding else _new_key()
    name = succeeding.certificate.subject if succeeding else _name(f"standfast CA {secrets.token_hex(4)}")
    builder = (
        _builder(name, key, now, now + AUTHORITY_LIFE)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(_key_usage(signs_certificates=True), critical=True)
        .add_extension(name_constraints(hosts), critical=True)
    )
    return Identity(key, builder.issuer_name(name).sign(key, hashes.SHA256()))


def issue_server(hosts: tuple[str, ...], now: datetime, authority: Identity) -> Identity:
    key = _new_key()
    until = min(now + SERVER_LIFE, authority.certificate.not_valid_after_utc)
    issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.key.public_key())
    # A common name that looks like a host would be held against the name constraints.
    builder = (
        _builder(_name("standfast server"), key, now, until)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(_key_usage(signs_certificates=False), critical=True)
        .add_extension(alternative_names(hosts), critical=False)
        .add_extension(issuer, critical=False)
        .issuer_name(authority.certificate.subject)
    )
    return Identity(key, builder.sign(authority.key, hashes.SHA256()))


def _new_key() -> rsa.RSAPrivateKey:
    # mitmproxy serves its leaves with the authority's key, and expects RSA.
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _builder(
    name: x509.Name, key: rsa.RSAPrivateKey, now: datetime, until: datetime
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(until)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
    )


def _key_usage(*, signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=not signs_certificates,
        key_encipherment=not signs_certificates,
        key_cert_sign=signs_certificates,
        crl_sign=signs_certificates,
        content_commitment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
