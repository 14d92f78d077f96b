"""This package has a folder for each task, with its schema, head, decoder and metrics."""
