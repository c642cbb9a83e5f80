"""Recordings: how ticks become bytes, and bytes a past. The format is described in writer.py."""
