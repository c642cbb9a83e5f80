"""Findings, and the loading and running of advisors."""
