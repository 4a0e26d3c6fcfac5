"""Workers with tools."""
