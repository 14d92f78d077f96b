"""Modules that map tensors to tensors."""
