"""Looking at data and at predictions."""
