"""The losses that a stage of training can minimise."""
