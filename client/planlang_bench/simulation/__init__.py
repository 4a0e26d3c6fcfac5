"""A simulated model. It knows the key, so nothing that is made from it is a real model's result."""
