"""Throwaway real servers and staged incidents, for `mysqltop demo` and for the tests."""

from mysqltop.sandbox.box import Sandbox
from mysqltop.sandbox.incident import Expected, Incident, Stage, healthy, incident, slowdown
from mysqltop.sandbox.install import MYSQL_8_PLUS, VERSIONS
from mysqltop.sandbox.load import Load
from mysqltop.sandbox.server import Options, Server
from mysqltop.sandbox.session import Session
from mysqltop.sandbox.waiting import SandboxError, wait_for

__all__ = [
    "MYSQL_8_PLUS",
    "VERSIONS",
    "Expected",
    "Incident",
    "Load",
    "Options",
    "Sandbox",
    "SandboxError",
    "Server",
    "Session",
    "Stage",
    "healthy",
    "incident",
    "slowdown",
    "wait_for",
]
