"""What `Limits` means where it leaves a value to the work."""

_USUAL_MAX_AGENTS = 1000


def worker_limit(configured: int, inputs: int) -> int:
    """`configured` is `Limits.max_agents`, and `inputs` the number of the work's files or rows."""
    return configured or max(_USUAL_MAX_AGENTS, 2 * inputs)
