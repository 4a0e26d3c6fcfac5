"""What the commands ask of planlang: each job is an order, and the text files that it needs."""
