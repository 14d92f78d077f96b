"""Show why a model predicted what it did."""
