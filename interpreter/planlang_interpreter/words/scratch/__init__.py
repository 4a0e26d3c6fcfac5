"""A run's scratch copy of its folder: the workers that use tools on it, its tests and its diff."""
