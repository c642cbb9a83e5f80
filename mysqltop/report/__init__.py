"""The story of a recording."""
