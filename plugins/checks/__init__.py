"""Misconfigurations: in YAML, or in Python where a condition is not enough."""
