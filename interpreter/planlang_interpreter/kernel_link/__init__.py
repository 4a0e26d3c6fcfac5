"""The interpreter's connection to the kernel."""
