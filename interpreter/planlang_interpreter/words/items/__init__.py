"""The words for many items."""
