"""The process that a plan runs in.

`process` is the interpreter's handle on it. The other modules run inside it, so they import little:
the child should start in about 50 ms. The two sides exchange lines of JSON, listed in `messages`.
"""
