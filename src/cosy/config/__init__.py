"""What a model is, how it is trained, and what it runs on."""
