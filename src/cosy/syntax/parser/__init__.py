"""The parsers turn raw text into words, part-of-speech tags and dependency trees."""
