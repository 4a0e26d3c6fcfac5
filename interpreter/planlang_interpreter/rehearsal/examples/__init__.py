"""Making up a value that fits a JSON Schema."""
