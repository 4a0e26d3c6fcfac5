"""Which variable each name means (`scopes`), and the rules on names, attributes and recursion."""
