"""Giving every row of a table a label."""
