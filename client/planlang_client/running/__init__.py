"""What a job is, and the steps to its run that every front takes alike."""
