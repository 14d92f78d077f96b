"""Declare, collect and validate the settings of a model and its training."""
