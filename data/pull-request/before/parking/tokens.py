"""Metal tokens for the old barrier."""


def tokens_needed(cents: int) -> int:
    return -(-cents // 50)
