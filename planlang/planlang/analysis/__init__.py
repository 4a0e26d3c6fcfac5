"""Types and cost: the `values` that the analyser computes with, and the `rules` that compute them."""
