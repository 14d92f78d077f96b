"""Reads files into rows, and writes results to files. Nothing here knows a task."""
