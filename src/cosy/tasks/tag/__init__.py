"""This package implements tagging, which finds labelled spans such as names or slots."""
