"""MariaDB's ssl-fp and ssl-fplist, which pin the server's certificate by its hash."""

import hashlib
import re

from mysqltop.config.files import FileError, read_text
from mysqltop.connect.target import Tls
from mysqltop.errors import UsageError

_HASH_BY_LENGTH = {40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}


def parse_fingerprint(text: str) -> str:
    """Return the bare hex digits. It may be written as `openssl x509 -fingerprint` prints it."""
    digits = re.sub(r"[:\s]", "", text.rpartition("=")[2]).lower()
    if len(digits) not in _HASH_BY_LENGTH or not re.fullmatch("[0-9a-f]+", digits):
        raise UsageError("a fingerprint must be a SHA-1 or SHA-2 hash in hex digits")
    return digits


def _listed(path: str) -> list[str]:
    found = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if text := line.partition("#")[0].strip():
            try:
                found.append(parse_fingerprint(text))
            except UsageError as error:
                raise FileError(path, number, str(error)) from None
    if not found:
        raise FileError(path, None, "it lists no fingerprint")
    return found


def pins_of(tls: Tls) -> list[str]:
    """Return all the fingerprints that are accepted. Raises UsageError for a bad one."""
    pins = [parse_fingerprint(tls.fingerprint)] if tls.fingerprint else []
    return pins + (_listed(tls.fingerprint_file) if tls.fingerprint_file else [])


def is_pinned(certificate: bytes, tls: Tls) -> bool:
    """Tell whether the DER certificate has one of the fingerprints."""
    pins = pins_of(tls)
    return any(hashlib.new(_HASH_BY_LENGTH[len(pin)], certificate).hexdigest() == pin for pin in pins)
