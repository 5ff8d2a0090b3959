"""From sentences to scores, without torch."""
