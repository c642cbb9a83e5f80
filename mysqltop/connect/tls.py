"""TLS contexts for each --ssl-mode, and what to say when a handshake fails."""

import ssl
import warnings
from functools import lru_cache
from pathlib import Path

from mysqltop.connect.target import Tls, TlsMode
from mysqltop.errors import UsageError

_VERSIONS = {
    "tlsv1": ssl.TLSVersion.TLSv1,
    "tlsv1.0": ssl.TLSVersion.TLSv1,
    "tlsv1.1": ssl.TLSVersion.TLSv1_1,
    "tlsv1.2": ssl.TLSVersion.TLSv1_2,
    "tlsv1.3": ssl.TLSVersion.TLSv1_3,
}


def tls_context(tls: Tls, legacy: bool = False) -> ssl.SSLContext:
    """A shared context, made again when one of its files changes. Raises UsageError for a bad file.

    `legacy` admits TLS 1.0 and 1.1, which are all that many builds of MySQL 5.7 speak.
    """
    used = {"ssl-cert": tls.cert, "ssl-key": tls.key}
    if tls.mode >= TlsMode.VERIFY_CA:
        used |= {"ssl-ca": tls.ca, "ssl-capath": tls.capath, "ssl-crl": tls.crl}
    return _context(tls, legacy, tuple(_changed_at(option, path) for option, path in used.items() if path))


def _changed_at(option: str, path: str) -> int:
    try:
        return Path(path).stat().st_mtime_ns
    except (OSError, ValueError) as error:
        raise UsageError(f"{option} {path}: {getattr(error, 'strerror', error)}") from None


@lru_cache(maxsize=64)
def _context(tls: Tls, legacy: bool, _file_times: tuple[int, ...]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = tls.mode is TlsMode.VERIFY_IDENTITY
    if tls.mode >= TlsMode.VERIFY_CA:
        _trust(context, tls)
    else:
        context.verify_mode = ssl.CERT_NONE
    _choose_protocol(context, tls, legacy)
    if tls.cert or tls.key:
        _identify(context, tls.cert or tls.key or "", tls.key)
    return context


def _trust(context: ssl.SSLContext, tls: Tls) -> None:
    if not (tls.ca or tls.capath):
        if tls.mode is TlsMode.VERIFY_CA:
            # Anybody can get a certificate from a public authority, so that alone would prove nothing.
            raise UsageError("ssl-mode VERIFY_CA needs --ssl-ca or --ssl-capath")
        context.load_default_certs()
    for option, file, directory in (
        ("ssl-ca", tls.ca, None),
        ("ssl-capath", None, tls.capath),
        ("ssl-crl", tls.crl, None),
    ):
        if file or directory:
            try:
                context.load_verify_locations(file, directory)
            except OSError as error:
                reason = "not a PEM file of that kind" if isinstance(error, ssl.SSLError) else error.strerror
                raise UsageError(f"{option} {file or directory}: {reason}") from None
    if tls.crl:
        context.verify_flags |= ssl.VERIFY_CRL_CHECK_LEAF


def _choose_protocol(context: ssl.SSLContext, tls: Tls, legacy: bool) -> None:
    lowest = ssl.TLSVersion.TLSv1 if legacy else ssl.TLSVersion.TLSv1_2
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        if tls.versions:
            try:
                versions = [_VERSIONS[name.strip().lower()] for name in tls.versions.split(",")]
            except KeyError:
                raise UsageError("tls-version must be a list such as TLSv1.2,TLSv1.3") from None
            lowest, context.maximum_version = min(versions), max(versions)
        context.minimum_version = lowest
    old = lowest < ssl.TLSVersion.TLSv1_2
    if old:
        context.options |= getattr(ssl, "OP_LEGACY_SERVER_CONNECT", 0x4)
    if tls.cipher or old:
        try:
            # OpenSSL 3 signs TLS 1.1 handshakes only at security level 0.
            context.set_ciphers((tls.cipher or "HIGH:!aNULL:!eNULL") + (":@SECLEVEL=0" if old else ""))
        except ssl.SSLError:
            raise UsageError(f"ssl-cipher {tls.cipher}: no such cipher") from None


def _identify(context: ssl.SSLContext, cert: str, key: str | None) -> None:
    def refuse_passphrase() -> str:
        raise UsageError(f"ssl-key {key or cert}: a key with a passphrase is not supported")

    try:
        context.load_cert_chain(cert, key, refuse_passphrase)
    except ssl.SSLError as error:
        mismatch = error.reason == "KEY_VALUES_MISMATCH"
        reason = "the key does not belong to the certificate" if mismatch else "not a PEM certificate and key"
        raise UsageError(f"ssl-cert {cert}, ssl-key {key or cert}: {reason}") from None
    except OSError as error:
        raise UsageError(f"ssl-cert {cert}, ssl-key {key or cert}: {error.strerror}") from None


def describe_failure(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"the server's certificate is not trusted: {error.verify_message.rstrip('.')}"
    reason = getattr(error, "reason", None)
    return "TLS failed: " + (reason.lower().replace("_", " ") if reason else "the server hung up")
