"""Free passes through a plan, which give its expected cost and find its crashes."""
