"""Words, tokens, their alignment, and the inputs that a network is given."""
