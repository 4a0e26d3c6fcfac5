"""Runs designs side by side on one benchmark, and says what the runs show."""
