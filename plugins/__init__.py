"""The built-in advisors, written against mysqltop.api alone."""
