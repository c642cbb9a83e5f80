"""What the sandbox builds once and keeps: servers, initialised data directories, the slow disk."""

import fcntl
import os
import secrets
import shutil
from collections.abc import Callable
from pathlib import Path

import platformdirs

_FINISHED = ".finished"


def cache_directory() -> Path:
    return Path(os.environ.get("MYSQLTOP_CACHE") or platformdirs.user_cache_path("mysqltop")).absolute()


def cached(name: str, build: Callable[[Path], object]) -> Path:
    """Return the directory `name`, built by the first process to ask. An interrupted build starts afresh."""
    directory = cache_directory() / name
    if (directory / _FINISHED).exists():
        return directory
    directory.parent.mkdir(parents=True, exist_ok=True)
    with directory.with_name(directory.name + ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / _FINISHED).exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir(mode=0o700)
            build(directory)
            (directory / _FINISHED).touch()
    return directory


def password() -> str:
    """The password of every sandbox account. Loopback is open to the machine's other users."""
    secret = cached("secret", lambda directory: (directory / "password").write_text(secrets.token_hex(12)))
    return (secret / "password").read_text()
