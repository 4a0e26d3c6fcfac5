"""Executing a checked plan: the same code serves a run, its resume and its rehearsal."""
