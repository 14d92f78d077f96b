"""Show a model's mistakes, as a sheet to correct and as a page to read."""
