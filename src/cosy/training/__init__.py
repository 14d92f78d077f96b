"""Train task models and the parser, with one training loop."""
