"""What the built-in parser learns from, and its loss."""
