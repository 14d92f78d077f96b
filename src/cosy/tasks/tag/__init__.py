"""Tagging: labelled spans of a text, such as names or slots."""
