"""This package implements extractive question answering."""
