"""The commands that are not jobs. Each module is imported only when its command is used."""
