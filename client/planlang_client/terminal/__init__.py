"""What every command shares: options, the screen, exit codes, and starting and following a run."""
