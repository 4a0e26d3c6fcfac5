"""The words for a table."""
