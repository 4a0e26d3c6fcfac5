"""The way to the services: starting private ones, and calling the `Interpreter`."""
