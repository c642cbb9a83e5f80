"""Staged incidents, one file per topic. Every Incident declared here is found by name."""
