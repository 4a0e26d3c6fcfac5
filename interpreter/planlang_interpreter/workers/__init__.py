"""Workers: conversations with a model that end in a valid answer or a named failure."""
