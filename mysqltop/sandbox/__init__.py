"""Throwaway real servers and staged incidents."""
