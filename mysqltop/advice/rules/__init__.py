"""Checks written in YAML, and their condition language. docs/plugins.md is its reference."""
