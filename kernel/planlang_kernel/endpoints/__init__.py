"""One attempt at one model call. Nothing here knows of runs, money or the store."""
