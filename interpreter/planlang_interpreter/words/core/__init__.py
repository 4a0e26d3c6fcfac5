"""The words that every plan has."""
