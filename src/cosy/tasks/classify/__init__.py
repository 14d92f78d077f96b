"""This package implements the classification of a text or a pair of texts."""
