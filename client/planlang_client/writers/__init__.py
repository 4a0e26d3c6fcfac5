"""Files that commands leave for the user."""
