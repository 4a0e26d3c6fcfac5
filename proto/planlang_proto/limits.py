"""What `Limits` means where it leaves a value open."""

UPLOAD_MB = 1024 * 1024
"""Bytes in a megabyte of `Limits.max_upload_mb`."""

_USUAL_MAX_AGENTS = 1000
_USUAL_MAX_UPLOAD_MB = 500
_USUAL_MAX_OPEN_RUNS = 200


def worker_limit(configured: int, inputs: int) -> int:
    """`configured` is `Limits.max_agents`, and `inputs` the number of the work's files or rows."""
    return configured or max(_USUAL_MAX_AGENTS, 2 * inputs)


def upload_limit_mb(configured: int) -> int:
    return configured or _USUAL_MAX_UPLOAD_MB


def open_runs_limit(configured: int) -> int:
    return configured or _USUAL_MAX_OPEN_RUNS
