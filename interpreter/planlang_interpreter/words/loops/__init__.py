"""Loops that always stop. They run wholly in the sandbox."""
