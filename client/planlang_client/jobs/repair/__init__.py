"""Mending broken tests on a scratch copy."""
