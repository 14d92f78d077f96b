"""`cosy explain`: what a model saw in a row, and how much that mattered."""
