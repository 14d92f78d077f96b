"""Raw text to words, tags and trees."""
