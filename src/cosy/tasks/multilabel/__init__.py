"""This package implements multi-label classification of a text or a pair of texts."""
