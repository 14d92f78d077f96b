"""A study trains each method with each setting and seed, and reports their differences."""
