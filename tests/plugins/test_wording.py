"""The built-in advisors speak the MySQL manual's language."""

import re

import yaml

from mysqltop.advice.loader import BUILT_IN

# These describe a state of the server; the variable in their fix is only one remedy.
NOT_ABOUT_A_VARIABLE = {"checkpoint-pressure", "free-page-waits"}


def test_a_check_that_sets_a_variable_names_one_in_its_title():
    checks = [check for path in BUILT_IN.glob("checks/*.yaml") for check in yaml.safe_load(path.read_text())]
    unnamed = set()
    for check in checks:
        variables = {name for fix in check["fix"] for name in fix.get("set", ())}
        variables |= set(re.findall(r"\b[a-z]+_\w+", check["when"])) if variables else set()
        # A {variable} shows its value, not its name.
        shown = re.sub(r"\{[\w.]+(:(?!name)\w+)?\}", "", check["title"])
        if variables and not any(name in shown for name in variables):
            unnamed.add(check["id"])
    assert unnamed == NOT_ABOUT_A_VARIABLE
