"""What a parcel costs to send."""

RATES = {"home": (450, 80), "abroad": (1200, 300)}
FREE_FROM = 5000


def postage(zone, grams):
    """The price in cents. Every kilogram that is begun counts as a whole one."""
    if grams <= 0:
        raise ValueError("a parcel must weigh something")
    first, further = RATES[zone]
    kilograms = -(-grams // 1000)
    return first + further * (kilograms - 1)


def shipping_charge(zone, grams, order_value):
    """What the customer pays for shipping."""
    if zone == "home" and order_value > FREE_FROM:
        return 0
    return postage(zone, grams)
