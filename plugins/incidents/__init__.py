"""Trouble that is happening now: one advisor, or one family of them, to a file."""
