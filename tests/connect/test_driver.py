"""What mysqltop relies on in its MySQL driver beyond the public interface."""

import ast
import asyncio
import inspect
import re
from asyncio import selector_events, sslproto
from pathlib import Path

import aiomysql
import pymysql._auth
import pymysql.protocol
import pytest

import mysqltop
from mysqltop.connect import driver

PACKAGE = Path(mysqltop.__file__).parent
HANDSHAKE = ast.parse(inspect.getsource(driver.Handshake))
OURS = {"_wants_tls", "_start_tls", "_answer_plugin"}
CALLS = {
    "_get_server_information": [],
    "_request_authentication": [],
    "_read_packet": [],
    "_read_bytes": ["num_bytes"],
    "_process_auth": ["plugin_name", "auth_packet"],
}
ELSEWHERE = {"_buffer": asyncio.StreamReader, "_data": pymysql.protocol.MysqlPacket}
PRIVATE = {
    node.attr
    for node in ast.walk(HANDSHAKE)
    if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr) and node.attr not in OURS
}
MOVED = "has moved or changed: adapt mysqltop/connect/driver.py, or narrow the range in pyproject.toml"


@pytest.mark.parametrize("name", sorted(PRIVATE - CALLS.keys()))
def test_a_private_attribute_is_still_used_by_its_owner(name):
    owner = ELSEWHERE.get(name, aiomysql.Connection)
    assert re.search(rf"self\.{name}\b", inspect.getsource(owner)), f"{owner.__name__}.{name} {MOVED}"


@pytest.mark.parametrize(("name", "arguments"), CALLS.items())
def test_a_private_method_is_still_called_in_the_same_way(name, arguments):
    assert name in PRIVATE, "driver.py no longer uses it"
    method = getattr(aiomysql.Connection, name, None)
    assert inspect.iscoroutinefunction(method), f"aiomysql's {name} {MOVED}"
    required = [p.name for p in inspect.signature(method).parameters.values() if p.default is p.empty]
    assert required == ["self", *arguments], f"aiomysql's {name} {MOVED}"
    assert f"self.{name}(" in inspect.getsource(aiomysql.Connection), f"aiomysql's {name} {MOVED}"


@pytest.mark.parametrize(
    ("module", "text"),
    [
        (pymysql._auth, "def sha2_rsa_encrypt("),
        (pymysql._auth, "def ed25519_password("),
        (aiomysql.connection, "_auth.sha2_rsa_encrypt("),
        (sslproto, "self.max_size"),
        (selector_events, "self.max_size"),
    ],
)
def test_what_is_patched_is_still_there(module, text):
    assert text in inspect.getsource(module), f"{text} in {module.__name__} {MOVED}"


def test_no_other_module_reaches_the_driver():
    reaching = re.compile(
        r"import .*\baiomysql\b|from aiomysql|\"aiomysql\"|pymysql\._|\(Handshake\)|handshake\._"
    )
    files = [path for path in PACKAGE.rglob("*.py") if reaching.search(path.read_text())]
    assert files == [Path(driver.__file__)]
