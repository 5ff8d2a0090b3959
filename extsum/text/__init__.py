"""Language, sentences and words."""
