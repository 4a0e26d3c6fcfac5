"""What people and scripts read. A report turns values into lines or JSON, and calls no service."""
