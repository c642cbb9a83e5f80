"""Stages every incident on every version and checks the diagnosis: `python -m tests.gauntlet --help`."""
