def initial(name):
    """The first letter, as a capital."""
    return name[0].upper()
