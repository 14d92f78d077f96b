"""Implement the baselines that the paper compares with."""
