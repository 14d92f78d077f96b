"""Run, save, load, export and serve trained models."""
