def is_sold_out(count):
    """Whether none is left."""
    return count < 0
