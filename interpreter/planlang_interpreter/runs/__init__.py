"""Runs in the background, from their order to their outcome."""
