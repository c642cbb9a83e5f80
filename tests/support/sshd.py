"""A real sshd on loopback, with keys and a client config of its own."""

import contextlib
import getpass
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil

from mysqltop.sandbox import wait_for
from mysqltop.sandbox.install import find_tool


def make_key(path, passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-C", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


class Sshd:
    """With `ssh -F config`, the destination `box` is this sshd, and `inner` is the same through `box`."""

    def __init__(self, sandbox, *settings):
        self._sandbox = sandbox
        self.port = sandbox.port()
        self.directory = directory = Path(tempfile.mkdtemp(prefix="sshd-", dir=sandbox.directory))
        self.config, self.log = str(directory / "config"), directory / "log"
        self.authorized_keys = directory / "authorized_keys"
        self.authorized_keys.write_text(make_key(directory / "key"))
        (directory / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {make_key(directory / 'host_key')}")
        server = [
            *settings,
            f"ListenAddress 127.0.0.1:{self.port}",
            f"HostKey {directory}/host_key",
            f"AuthorizedKeysFile {self.authorized_keys}",
            f"SetEnv HOME={directory}",
            "PidFile none",
            "StrictModes no",
            "PermitUserRC no",
            "PasswordAuthentication no",
            "KbdInteractiveAuthentication no",
        ]
        (directory / "sshd_config").write_text("\n".join(server) + "\n")
        self.configure()
        self.start()

    def configure(self, *first):
        """Write the client's config. Of two lines for one setting, ssh takes the first."""
        lines = [
            *first,
            "Host inner",
            "ProxyJump box",
            "Host *",
            "HostName 127.0.0.1",
            f"Port {self.port}",
            f"User {getpass.getuser()}",
            f"UserKnownHostsFile {self.directory}/known_hosts",
            "GlobalKnownHostsFile /dev/null",
            "IdentityAgent none",
            "KexAlgorithms curve25519-sha256",
            f"IdentityFile {self.directory}/key",
        ]
        Path(self.config).write_text("\n".join(lines) + "\n")

    def start(self):
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)  # Run by root, sshd insists on it.
        program = find_tool("sshd", "openssh-server")
        self.process = self._sandbox.spawn(
            [program, "-D", "-f", self.directory / "sshd_config", "-E", self.log]
        )
        wait_for(self._listens, what="sshd to listen")

    def _listens(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    @property
    def logins(self):
        return self.log.read_text().count("Accepted publickey")

    def processes(self):
        listener = psutil.Process(self.process.pid)
        return [listener, *listener.children(recursive=True)]

    def stop(self):
        """End it and every session."""
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


def config_behind(bastion, hosts):
    """Write a client's config in which each of `hosts`, by name, is reached through the sshd `bastion`."""
    path = bastion.directory / "config_behind"
    lines = []
    for name, sshd in {"bastion": bastion, **hosts}.items():
        lines += [
            f"Host {name}",
            f"Port {sshd.port}",
            f"UserKnownHostsFile {sshd.directory}/known_hosts",
            f"IdentityFile {sshd.directory}/key",
            "ProxyJump bastion" if name in hosts else "",
        ]
    lines += ["Host *", "HostName 127.0.0.1", "GlobalKnownHostsFile /dev/null", "IdentityAgent none"]
    path.write_text("\n".join(lines) + "\n")
    return str(path)
