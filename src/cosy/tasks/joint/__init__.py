"""Predict several targets of one text with one encoder."""
