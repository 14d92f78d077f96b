"""This package tokenizes texts and builds the inputs of a network."""
