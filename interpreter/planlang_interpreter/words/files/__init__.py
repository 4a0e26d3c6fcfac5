"""The words for a folder of files."""
