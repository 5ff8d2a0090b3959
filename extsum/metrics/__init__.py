"""ROUGE, intervals and tables."""
