"""The preprocess stage's work: corpora, splits and labels."""
