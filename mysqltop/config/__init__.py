"""The user's files: the YAML config, and where and how files are read."""
