"""The product as users install it: outside the checkout, from a wheel and from a git URL."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHIPPED = {"mysqltop": "mysqltop", "plugins": "mysqltop/plugins", "themes": "mysqltop/themes"}
# Taken before the tests get a HOME of their own, so that pip finds the user's index and cache.
ENVIRONMENT = dict(os.environ)


def shipped_files():
    for source, installed in SHIPPED.items():
        for path in (ROOT / source).rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                yield Path(installed, path.relative_to(ROOT / source))


def run(*command, **how):
    done = subprocess.run(command, capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_package_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert listed == sorted({".".join(path.parent.parts) for path in shipped_files()})


@pytest.mark.slow
@pytest.mark.parametrize("command", ["snapshot", "record", "report", "serve", "doctor", "advisors"])
def test_commands_without_a_screen_do_not_import_textual(command):
    script = f"import sys, mysqltop.cli.{command}; print('textual' in sys.modules)"
    assert run(sys.executable, "-c", script) == "False\n"


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_runs_when_installed(origin, tmp_path, mysql84):
    clone = tmp_path / "clone"
    for name in SHIPPED:
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, clone)
    pip = (sys.executable, "-m", "pip", "--quiet")
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, clone, env=ENVIRONMENT)
        requirement = next(tmp_path.glob("*.whl"))
    else:
        git = ("git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
            run(*git, *step)
        requirement = f"git+{clone.as_uri()}"

    home = tmp_path / "venv"
    venv.create(home)
    install = ("--python", home / "bin/python", "install", "--no-compile", requirement)
    # Once with the dependencies as declared; the other time borrows them, to save the download.
    run(*pip, *install, *(["--no-deps"] if origin == "git" else []), env=ENVIRONMENT)
    (packages,) = home.glob("lib/*/site-packages")
    if origin == "git":
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    shutil.rmtree(clone)

    assert [path for path in shipped_files() if not (packages / path).exists()] == []
    assert not (packages / "plugins").exists() and not (packages / "themes").exists()
    program = home / "bin/mysqltop"
    assert "row-lock-wait" in run(program, "advisors", cwd=tmp_path)
    printed = run(program, "snapshot", "--no-defaults", "--format=json", mysql84.url, cwd=tmp_path)
    assert "slow-log-blind" in [finding["id"] for finding in json.loads(printed)["servers"][0]["findings"]]
    themed = "from mysqltop.tui import app, preferences; print(preferences.load_preferences(), app.__file__)"
    assert str(packages) in run(home / "bin/python", "-c", themed, cwd=tmp_path)


def test_it_logs_in_with_the_lowest_pymysql_allowed(tmp_path, mysql84):
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (lowest,) = [found[1] for each in dependencies if (found := re.match(r"pymysql>=([\d.]+)", each))]
    install = ("install", "--no-deps", "--no-compile", "--target", tmp_path, f"pymysql=={lowest}")
    run(sys.executable, "-m", "pip", "--quiet", *install, env=ENVIRONMENT)
    script = (
        "import sys; sys.path.insert(0, sys.argv.pop()); from mysqltop.cli.main import main; "
        "status = main(); print(sys.modules['pymysql'].__file__); sys.exit(status)"
    )
    # A first login without TLS is the one that needs PyMySQL's cryptography.
    url = mysql84.create_user("cold", "PROCESS ON *.*") + "?ssl-mode=DISABLED"
    assert str(tmp_path) in run(sys.executable, "-c", script, "snapshot", "--no-defaults", url, tmp_path)


def test_windows_gets_one_line():
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['fcntl', 'termios', 'pwd', 'grp', 'resource'])); "
        "from mysqltop.cli.main import main; sys.platform = 'win32'; sys.exit(main())"
    )
    done = subprocess.run([sys.executable, "-c", script, "advisors"], capture_output=True, text=True)
    assert done.returncode == 2 and re.fullmatch("mysqltop: Windows is not supported; .*WSL.*\n", done.stderr)
