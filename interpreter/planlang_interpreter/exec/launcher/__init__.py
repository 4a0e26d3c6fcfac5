"""Confines a program, watches it, and ends all that it started.

    caller ── launcher ── watchdog ── program

The caller may kill the launcher outright, so the watchdog does the ending: it outlives both, and the
program can't reach it. These modules load for every program, so they import little.
"""
