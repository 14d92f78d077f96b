"""Clean text as people write it, and keep track of where each character came from."""
