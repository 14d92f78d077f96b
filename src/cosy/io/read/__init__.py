"""Decodes files into records, and turns records into rows."""
