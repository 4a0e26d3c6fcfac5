"""Makes a benchmark from a library with doctests. `build.py` lists the steps."""
