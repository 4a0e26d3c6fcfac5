"""Runs a plan in this process, with a script in place of the kernel, for `planlang_client.testing`."""
