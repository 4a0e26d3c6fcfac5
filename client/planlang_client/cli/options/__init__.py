"""Every command and option, in groups. Nothing here imports what does the work, so that a start is quick."""
