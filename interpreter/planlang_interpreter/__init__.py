"""The interpreter: writes, checks, rehearses and runs plans. It keeps no state and holds no key."""
