"""Checking and converting ISBNs."""


def normalise(isbn):
    """Drop hyphens and spaces, and capitalise a final x."""
    return isbn.replace("-", "").replace(" ", "").upper()


def check_digit_13(first_twelve):
    """The last digit of an ISBN-13. Digits weigh 1, 3, 1, 3 and so on."""
    total = sum(int(digit) * (3 if index % 2 else 1) for index, digit in enumerate(first_twelve))
    return str(-total % 10)


def is_valid_13(isbn):
    """Whether the text is thirteen digits that end in the right check digit."""
    digits = normalise(isbn)
    if len(digits) != 13 or not (digits.isascii() and digits.isdigit()):
        return False
    return check_digit_13(digits[:12]) == digits[12]


def to_13(isbn_10):
    """The ISBN-13 of a valid ISBN-10."""
    stem = "978" + normalise(isbn_10)[:9]
    return stem + check_digit_13(stem)
