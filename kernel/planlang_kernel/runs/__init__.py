"""Runs that are under way: who drives them, what they may still spend, and their open calls."""
