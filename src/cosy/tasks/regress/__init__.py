"""This package implements regression on a text or a pair of texts."""
