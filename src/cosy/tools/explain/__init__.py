"""A page that shows why a model answered as it did."""
