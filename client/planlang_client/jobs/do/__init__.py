"""Any job in plain words, for which the lead writes the plan."""
