"""Evaluate a model: its scores, thresholds, estimates without labels, and comparisons."""
