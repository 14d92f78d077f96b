"""This package builds the built-in parser's training examples and computes its loss."""
