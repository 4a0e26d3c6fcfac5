"""Which bays are free."""


def free_bays(total: int, taken: set[int]) -> list[int]:
    """Bays are numbered from 1."""
    return [bay for bay in range(1, total + 1) if bay not in taken]
