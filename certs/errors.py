"""The one error of this package."""


class CertificateError(Exception):
    """A certificate cannot be made or read. The message names the cause and the remedy."""
