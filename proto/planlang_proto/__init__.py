"""The gRPC protocol between clients, the interpreter and the kernel."""
