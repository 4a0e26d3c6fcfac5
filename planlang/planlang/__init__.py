"""The plan language: grammar, checks and compiler. Pure functions, with no I/O."""
