"""Reads the files that users bring, and writes those that they get. No service opens a user's path."""
