"""Examples: reading, sampling and batching them."""
