"""This package implements natural language inference."""
