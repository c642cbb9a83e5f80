"""Recordings, the rewind buffer and importers of saved text."""
