"""Asking live servers, gently and with deadlines."""
