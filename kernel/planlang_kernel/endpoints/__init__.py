"""One attempt at one chat completion. Nothing here knows of runs, money or the store."""
