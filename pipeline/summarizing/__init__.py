"""The summarize stage's settings."""
