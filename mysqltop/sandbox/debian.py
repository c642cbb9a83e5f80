"""Running a server from another Debian release than the system's, with its own libraries and without root."""

import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from mysqltop.sandbox.waiting import SandboxError

MIRROR_VARIABLE = "MYSQLTOP_DEBIAN_MIRROR"
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def _run(*command: str | Path, cwd: Path | None = None) -> str:
    try:
        done = subprocess.run(
            command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
        )
    except OSError as error:
        raise SandboxError(
            f"cannot run {command[0]}: {error.strerror}; name a server with --mysqld"
        ) from None
    if done.returncode:
        lines = done.stderr.strip().splitlines() or ["it left no message"]
        raise SandboxError(f"{command[0]} failed: {next((x for x in lines if x[:2] == 'E:'), lines[-1])}")
    return done.stdout


def _mirror() -> str:
    """Return the mirror from which this machine gets its own Debian release."""
    if chosen := os.environ.get(MIRROR_VARIABLE):
        return chosen
    targets = _run("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)")
    system = platform.freedesktop_os_release()
    for release, _, address in (line.partition(" ") for line in targets.splitlines()):
        if system["ID"] == "debian" and release in (system.get("VERSION_CODENAME"), "stable"):
            return address
    raise SandboxError(f"apt knows no Debian mirror: set {MIRROR_VARIABLE}, or name a server with --mysqld")


def unpack(prefix: Path, release: str, with_dependencies: Sequence[str], alone: Sequence[str]) -> None:
    """Unpack packages under `prefix`. apt checks their signatures, and leaves the system alone."""
    work = prefix / "apt"
    archives = work / "archives"
    for directory in (work / "lists", archives):
        (directory / "partial").mkdir(parents=True)
    (work / "status").touch()
    (work / "sources.list").write_text(f"deb [signed-by={_KEYRING}] {_mirror()} {release} main\n")
    options = {
        "Dir::Etc::SourceList": work / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State::Lists": work / "lists",
        "Dir::State::Status": work / "status",
        "Dir::Cache": work,
        "Dir::Cache::Archives": archives,
        "Acquire::Languages": "none",
        "APT::Install-Recommends": "false",
        "Debug::NoLocking": "true",
    }
    # The system's hooks would work on the system's own lists.
    (work / "apt.conf").write_text("#clear APT::Update;\n")
    apt = ["apt-get", "-qq", "-c", str(work / "apt.conf"), *(f"-o{k}={v}" for k, v in options.items())]
    _run(*apt, "update", "--error-on=any")
    _run(*apt, "install", "--download-only", *with_dependencies)
    _run(*apt, "download", *alone, cwd=archives)
    for package in sorted(archives.glob("*.deb")):
        _run("dpkg-deb", "--extract", package, prefix)
    shutil.rmtree(work)


def use_own_libraries(prefix: Path, program: str) -> None:
    """Replace an unpacked program by a script that runs it with the unpacked loader and libraries."""
    script = prefix / program
    loader = next((prefix / "usr/lib").glob("*/ld-linux*.so.*"))
    # A process is named after the file that was run, which is the loader.
    named_loader, real = loader.with_name(script.name), script.with_suffix(".real")
    shutil.copy(loader, named_loader)
    script.rename(real)
    command = shlex.join(map(str, (named_loader, "--library-path", loader.parent, real)))
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o755)
