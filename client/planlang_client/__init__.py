"""The command line and the Python client. Only `planlang_client.sdk` is public."""
