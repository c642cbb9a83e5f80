"""Reaching a server: targets, option files, TLS and SSH."""
