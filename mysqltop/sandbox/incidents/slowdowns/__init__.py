"""Trouble that shows only as a change from what is usual, each beside steady traffic."""
