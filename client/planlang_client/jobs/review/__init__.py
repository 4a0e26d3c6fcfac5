"""Holding every document against every check."""
