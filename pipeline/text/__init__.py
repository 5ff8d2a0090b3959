"""Sentences, words, labels, selection and ROUGE. Nothing here imports torch."""
