"""One training loop, for task models and for the parser."""
