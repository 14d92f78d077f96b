"""A model's folder, on disk and on the Hub."""
