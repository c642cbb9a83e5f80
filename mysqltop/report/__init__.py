"""The story of a recording, for an incident review."""
