"""The one estimate of tokens from size. It sizes shards; money is reserved from bytes, not from this."""

import math

# Numbered source code measures 2.4 to 2.5 characters a token. Prose is roomier, so its shards come out small.
BYTES_PER_TOKEN = 2.5


def size_of(text: str) -> int:
    """Bytes in UTF-8."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def tokens_in(size: int) -> int:
    return math.ceil(size / BYTES_PER_TOKEN)


def bytes_in(tokens: int) -> int:
    return int(tokens * BYTES_PER_TOKEN)
