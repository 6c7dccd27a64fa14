import shlex
import ssl
import stat
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes

from certs import (
    CertificateError,
    child_environment,
    ensure_authority,
    ensure_server_certificate,
    rotate_authority,
    trust_steps,
    write_bundle,
)
from certs.issuing import Identity, issue_server

ROOT = Path(__file__).parents[2]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")


def handshake(server_pem, trusted, host):
    """A real TLS handshake in memory, verified as strictly as Python 3.13 does by default."""
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(server_pem)
    asking = ssl.create_default_context(cadata=trusted)
    asking.verify_flags |= ssl.VERIFY_X509_STRICT
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = asking.wrap_bio(down, up, server_hostname=host)
    server = serving.wrap_bio(up, down, server_side=True)
    for side in (client, server) * 3:
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    return client.getpeercert()


def signed_with_its_key(authority, host):
    """What someone who holds the key could make."""
    signer = Identity.from_pem(authority.key_and_certificate.read_bytes())
    path = authority.folder / "leaf.pem"
    path.write_bytes(issue_server((host,), datetime.now(UTC), signer).pem())
    return path


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("hosts", [["box.test", "192.0.2.7", "::1"], ["192.0.2.7"], ["devbox"]])
def test_a_server_certificate_passes_strict_verification_for_each_host(tmp_path, hosts):
    server = ensure_server_certificate(tmp_path, hosts)
    trusted = server.authority.certificate.read_text()
    for host in hosts:
        assert handshake(server.key_and_certificate, trusted, host)
    with pytest.raises(ssl.SSLCertVerificationError, match="mismatch"):
        handshake(server.key_and_certificate, trusted, "other.test")


def test_a_wildcard_covers_its_subdomains(tmp_path):
    server = ensure_server_certificate(tmp_path, ["*.team.test"])
    assert handshake(server.key_and_certificate, server.authority.certificate.read_text(), "a.team.test")


@pytest.mark.parametrize(
    ("permitted", "other"),
    [
        ("model.test", "bank.test"),
        ("model.test", "notmodel.test"),
        ("model.test", "192.0.2.7"),
        ("model.test", "2001:db8::1"),
        ("192.0.2.7", "bank.test"),
        ("192.0.2.7", "192.0.2.8"),
        ("192.0.2.7", "2001:db8::1"),
    ],
)
def test_the_key_is_useless_for_any_other_host(tmp_path, permitted, other):
    authority = ensure_authority(tmp_path, [permitted])
    with pytest.raises(ssl.SSLCertVerificationError, match="subtree violation"):
        handshake(signed_with_its_key(authority, other), authority.certificate.read_text(), other)


def test_a_leaf_may_repeat_its_address_as_its_common_name_as_mitmproxy_does(tmp_path):
    authority = ensure_authority(tmp_path, ["192.0.2.7"])
    signer, path = Identity.from_pem(authority.key_and_certificate.read_bytes()), tmp_path / "leaf.pem"
    leaf = issue_server(("192.0.2.7",), datetime.now(UTC), signer)
    renamed = x509.CertificateBuilder(
        issuer_name=leaf.certificate.issuer,
        subject_name=x509.Name.from_rfc4514_string("CN=192.0.2.7"),
        public_key=leaf.key.public_key(),
        serial_number=leaf.certificate.serial_number,
        not_valid_before=leaf.certificate.not_valid_before_utc,
        not_valid_after=leaf.certificate.not_valid_after_utc,
    )
    for extension in leaf.certificate.extensions:
        renamed = renamed.add_extension(extension.value, extension.critical)
    path.write_bytes(Identity(leaf.key, renamed.sign(signer.key, hashes.SHA256())).pem())

    peer = handshake(path, authority.certificate.read_text(), "192.0.2.7")
    assert peer["subject"] == ((("commonName", "192.0.2.7"),),)


@posix_only
def test_keys_are_private_and_loosened_ones_are_tightened(tmp_path):
    server = ensure_server_certificate(tmp_path / "tls", ["box.test"])
    authority = server.authority
    assert mode(authority.folder) == 0o700
    assert mode(authority.key_and_certificate) == mode(server.key_and_certificate) == 0o600
    assert b"PRIVATE" not in authority.certificate.read_bytes() + write_bundle(authority).read_bytes()

    authority.key_and_certificate.chmod(0o644)
    assert mode(ensure_authority(authority.folder, ["box.test"]).key_and_certificate) == 0o600


def test_hosts_that_are_covered_already_change_nothing(tmp_path):
    first = ensure_authority(tmp_path, ["a.test", "b.test", "::1", "bücher.test"])
    again = ensure_authority(tmp_path, [" B.test. ", "eu.a.test", "[0::1]", "", "xn--bcher-kva.test"])
    assert again.fingerprint == first.fingerprint


def test_a_new_host_widens_the_authority_and_old_copies_keep_working(tmp_path):
    old_copy = ensure_authority(tmp_path, ["a.test"]).certificate.read_text()
    wider = ensure_authority(tmp_path, ["b.test"])
    assert wider.certificate.read_text() != old_copy
    assert wider.hosts == ("a.test", "b.test")
    assert handshake(signed_with_its_key(wider, "a.test"), old_copy, "a.test")
    assert handshake(signed_with_its_key(wider, "b.test"), wider.certificate.read_text(), "b.test")


def test_rotation_withdraws_the_old_key_and_the_old_hosts(tmp_path):
    server = ensure_server_certificate(tmp_path, ["a.test", "b.test"])
    inherited = child_environment(server.authority, {})

    rotated = rotate_authority(tmp_path, ["a.test"])
    assert rotated.hosts == ("a.test",)
    trusted = write_bundle(rotated, inherited).read_text()
    with pytest.raises(ssl.SSLCertVerificationError):
        handshake(server.key_and_certificate, trusted, "a.test")
    assert handshake(ensure_server_certificate(tmp_path, ["a.test"]).key_and_certificate, trusted, "a.test")


def test_a_server_certificate_is_kept_until_it_nears_its_end(tmp_path):
    start = datetime.now(UTC)

    def expiry(days):
        return ensure_server_certificate(tmp_path, ["box.test"], now=start + timedelta(days=days)).expires

    assert expiry(0) == expiry(300) < expiry(340)


def test_an_expired_authority_is_renewed(tmp_path):
    ensure_authority(tmp_path, ["box.test"], now=datetime.now(UTC) - timedelta(days=4000))
    server = ensure_server_certificate(tmp_path, ["box.test"])
    assert handshake(server.key_and_certificate, server.authority.certificate.read_text(), "box.test")


def test_processes_that_start_together_share_one_authority(tmp_path):
    script = (
        "import sys, pathlib, certs; print(flush=True); sys.stdin.read();"
        "certs.ensure_authority(pathlib.Path(sys.argv[1]), sys.argv[2:])"
    )
    hosts = ("a.test", "b.test", "c.test", "d.test")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    racers = [subprocess.Popen([sys.executable, "-c", script, tmp_path, h], cwd=ROOT, **pipes) for h in hosts]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    assert [racer.wait(60) for racer in racers] == [0] * 4
    assert ensure_authority(tmp_path, ["a.test"]).hosts == hosts


def test_a_damaged_key_is_reported_and_kept_until_rotation(tmp_path):
    path = ensure_authority(tmp_path, ["a.test"]).key_and_certificate
    damaged = path.read_bytes()[:900]
    path.write_bytes(damaged)
    with pytest.raises(CertificateError, match="standfast certs rotate"):
        ensure_authority(tmp_path, ["a.test"])
    assert path.read_bytes() == damaged
    assert rotate_authority(tmp_path, ["a.test"]) == ensure_authority(tmp_path, ["a.test"])


def test_a_key_saved_by_a_windows_editor_still_loads_and_restores_the_certificate(tmp_path):
    first = ensure_authority(tmp_path, ["a.test"])
    certificate = first.certificate.read_bytes()
    first.certificate.unlink()
    saved = b"\xef\xbb\xbf" + first.key_and_certificate.read_bytes().replace(b"\n", b"\r\n")
    first.key_and_certificate.write_bytes(saved)
    assert ensure_authority(tmp_path, ["a.test"]).certificate.read_bytes() == certificate


@pytest.mark.parametrize("host", ["https://a.test", "a.test:443", "a b", "*", "a..test", "1.2.3", "x" * 64])
def test_a_bad_host_is_refused_before_anything_is_written(tmp_path, host):
    with pytest.raises(CertificateError, match="Give the host alone"):
        ensure_authority(tmp_path / "ca", [host])
    assert not (tmp_path / "ca").exists()


def test_there_is_no_authority_without_constraints(tmp_path):
    with pytest.raises(CertificateError, match="1 to 200 hosts"):
        ensure_authority(tmp_path, [])


def test_an_unusable_folder_gets_a_remedy(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CertificateError, match="STANDFAST_HOME"):
        ensure_authority(tmp_path / "file", ["a.test"])


def test_a_child_keeps_the_roots_that_it_had(tmp_path):
    company = ensure_server_certificate(tmp_path / "company", ["intranet.test"])
    ours = ensure_server_certificate(tmp_path / "ours", ["model.test"])
    before = {
        "NODE_EXTRA_CA_CERTS": str(company.authority.certificate),
        "SSL_CERT_FILE": str(tmp_path / "gone"),
    }
    added = child_environment(ours.authority, before)
    trusted = Path(added["SSL_CERT_FILE"]).read_text()
    assert handshake(company.key_and_certificate, trusted, "intranet.test")
    assert handshake(ours.key_and_certificate, trusted, "model.test")
    assert trusted.count("BEGIN CERTIFICATE") > 20
    assert write_bundle(ours.authority, added).read_text() == trusted


@pytest.mark.parametrize(
    ("platform", "tool"), [("linux", "update-ca-certificates"), ("darwin", "security"), ("win32", "certutil")]
)
def test_trust_steps_suit_the_platform_and_never_name_the_key(tmp_path, platform, tool):
    authority = ensure_authority(tmp_path, ["a.test"])
    steps = trust_steps(authority, write_bundle(authority), platform)
    assert tool in steps
    assert authority.fingerprint in steps
    assert authority.key_and_certificate.name not in steps


def test_an_awkward_folder_name_stays_one_word_in_the_steps(tmp_path):
    authority = ensure_authority(tmp_path / "it's $HOME; really", ["a.test"])
    bundle = write_bundle(authority)
    line = next(
        line for line in trust_steps(authority, bundle, "linux").splitlines() if "SSL_CERT_FILE" in line
    )
    assert shlex.split(line) == ["export", f"SSL_CERT_FILE={bundle}"]
