"""Finding a server program: MySQL from conda-forge, MariaDB from the system or Debian, or the user's own."""

import asyncio
import os
import re
import shutil
import subprocess
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mysqltop.errors import UsageError
from mysqltop.sandbox import debian
from mysqltop.sandbox.cache import cached
from mysqltop.sandbox.waiting import SandboxError

VERSIONS = ("5.7", "8.0", "8.4", "9.6", "mariadb")
MYSQL_8_PLUS = ("8.0", "8.4", "9.6")
MARIADB_11 = "mariadb-11.8"
INSTALLABLE = (*VERSIONS, MARIADB_11)
"""VERSIONS are those that every test and incident runs on."""

_PACKAGES = {
    "5.7": "mysql ==5.7.20",
    "8.0": "mysql-server ==8.0.33",
    "8.4": "mysql-server ==8.4.2",
    "9.6": "mysql-server ==9.6.0",
}


@dataclass(frozen=True)
class Program:
    mysqld: Path
    version: str
    """The one of VERSIONS that it behaves most like."""

    @property
    def basedir(self) -> Path:
        return self.mysqld.parent.parent


def find_tool(name: str, package: str) -> Path:
    """Find a program of the system, or raise one line on what to install."""
    path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin", "/usr/libexec"])
    if found := shutil.which(name, path=path):
        return Path(found)
    raise SandboxError(f"{name} is not installed (on Debian and Ubuntu: apt install {package})")


def find_program(version: str | Path, progress: bool = False) -> Program:
    """Find one of INSTALLABLE, installed if need be, or the mysqld at a path."""
    if isinstance(version, Path):
        return _identify(version)
    if version == "mariadb":
        return Program(find_tool("mariadbd", "mariadb-server").resolve(), version)
    if version == MARIADB_11:
        return Program(cached(f"servers/{version}", _install_mariadb_11) / "usr/sbin/mariadbd", "mariadb")
    if version not in _PACKAGES:
        raise UsageError(f"no server version {version!r}: choose from {', '.join(INSTALLABLE)}")
    prefix = cached(f"servers/mysql-{version}", lambda prefix: _install(version, prefix, progress))
    return Program(prefix / "bin" / "mysqld", version)


@cache
def _identify(mysqld: Path) -> Program:
    try:
        banner = subprocess.run(
            [mysqld.absolute(), "--no-defaults", "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=30,
        ).stdout
    except OSError as error:
        raise UsageError(f"cannot run {mysqld}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        banner = ""
    found = re.search(r"\bVer (\d+)\.(\d+)", banner)
    if not found:
        raise UsageError(f"{mysqld} is not a MySQL or MariaDB server")
    if "mariadb" in banner.lower():
        return Program(mysqld.resolve(), "mariadb")
    release = (int(found[1]), int(found[2]))
    if release < (5, 7):
        raise UsageError(f"{mysqld} is MySQL {found[1]}.{found[2]}; the sandbox needs 5.7 or later")
    nearest = "5.7" if release < (8, 0) else "8.0" if release < (8, 2) else "8.4" if release < (9,) else "9.6"
    return Program(mysqld.resolve(), nearest)


def _run(work: Coroutine[None, None, None]) -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        asyncio.run(work)  # In this thread, so that Ctrl-C ends it.
    else:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, work).result()


def _install(version: str, prefix: Path, progress: bool) -> None:
    try:
        import rattler
    except ImportError:
        raise SandboxError(
            "installing MySQL needs py-rattler: pip install py-rattler, or name a server with --mysqld"
        ) from None

    async def install() -> None:
        here = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [_PACKAGES[version]], virtual_packages=here)
        await rattler.install(records, prefix, show_progress=progress)

    try:
        _run(install())
    except Exception as error:  # rattler's errors have no common base
        cause = " ".join(str(error).split())[:200]
        raise SandboxError(f"cannot install MySQL {version} from conda-forge: {cause}") from None


def _install_mariadb_11(prefix: Path) -> None:
    """Unpack Debian 13's build, since conda-forge has no MariaDB server."""
    debian.unpack(
        prefix,
        "trixie",
        with_dependencies=["mariadb-server-core"],
        alone=["mariadb-server", "mariadb-client-core"],
    )
    for program in ("usr/sbin/mariadbd", "usr/bin/my_print_defaults", "usr/bin/resolveip"):
        debian.use_own_libraries(prefix, program)


def find_dump_tool() -> Path:
    """Find a mysqldump that can log in to every version."""
    try:
        return find_tool("mariadb-dump", "mariadb-client")
    except SandboxError:
        return find_program("5.7").basedir / "bin" / "mysqldump"
