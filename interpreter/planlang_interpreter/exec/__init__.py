"""Runs code that isn't ours: the work's, or a model's.

`runner` runs commands, tests and single calls on a scratch copy. `confinement` gives the command line
that confines any program, and `launcher` is what that command line starts.
"""
