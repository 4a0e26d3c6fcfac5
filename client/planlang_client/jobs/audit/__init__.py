"""Finding bugs in a folder of source code."""
