"""The planted-bug benchmark. It is a client of the services, which never see the key."""
