"""Inspect data and predictions."""
