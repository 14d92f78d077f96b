"""Reads the layouts of other tools and data sets, with a module for each."""
