"""A model on a port."""
