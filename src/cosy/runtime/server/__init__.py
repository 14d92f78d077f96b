"""This package serves a model over HTTP."""
