"""Probes, studies and their statistics."""
