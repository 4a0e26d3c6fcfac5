"""Turns files on this machine into work. Nothing else in planlang opens a path that a user names."""
