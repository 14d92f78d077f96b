"""What a parse is, and how it reaches the tokens of an encoder."""
