"""What the `bench` commands do. Their options are with the others, in the client."""
