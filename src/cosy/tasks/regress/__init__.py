"""A number for one text or a pair."""
