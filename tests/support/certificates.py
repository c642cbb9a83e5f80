"""Certificate authorities of the tests' own."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

PEM = serialization.Encoding.PEM
DAY = datetime.timedelta(days=1)


def _now():
    return datetime.datetime.now(datetime.UTC)


def _name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _alternative(name):
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


class Authority:
    def __init__(self, directory, name="ca"):
        self.directory, self.name = directory, name
        self._key = rsa.generate_private_key(65537, 2048)
        self.file = self._sign(name, self._key, x509.BasicConstraints(ca=True, path_length=None))

    def _sign(self, name, key, extension):
        certificate = (
            x509.CertificateBuilder()
            .subject_name(_name(name))
            .issuer_name(_name(self.name))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(_now() - DAY)
            .not_valid_after(_now() + DAY)
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        path = self.directory / f"{name}.pem"
        path.write_bytes(certificate.public_bytes(PEM))
        return str(path)

    def issue(self, name, *hosts, passphrase=None):
        """The paths of a new certificate and of its key."""
        key = rsa.generate_private_key(65537, 2048)
        lock = (
            serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
        )
        path = self.directory / f"{name}-key.pem"
        path.write_bytes(key.private_bytes(PEM, serialization.PrivateFormat.TraditionalOpenSSL, lock))
        names = x509.SubjectAlternativeName([_alternative(host) for host in hosts or (name,)])
        return self._sign(name, key, names), str(path)

    def server_options(self, *hosts):
        cert, key = self.issue("server", *hosts)
        return {"ssl_ca": self.file, "ssl_cert": cert, "ssl_key": key}

    def revoke(self, cert):
        """The path of a revocation list that names this certificate."""
        serial = x509.load_pem_x509_certificate((self.directory / cert).read_bytes()).serial_number
        entry = x509.RevokedCertificateBuilder().serial_number(serial).revocation_date(_now() - DAY).build()
        builder = x509.CertificateRevocationListBuilder().issuer_name(_name(self.name))
        builder = builder.last_update(_now() - DAY).next_update(_now() + DAY).add_revoked_certificate(entry)
        path = self.directory / "revoked.pem"
        path.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(PEM))
        return str(path)
