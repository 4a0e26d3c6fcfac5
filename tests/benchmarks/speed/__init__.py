"""What orchestration costs. docs/speed.md has the commands and the figures."""
