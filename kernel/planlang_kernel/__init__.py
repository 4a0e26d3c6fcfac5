"""The kernel: all durable state, all money and all model calls."""
