"""A student with no transformer: a table of character n-grams, which predicts with NumPy alone."""
