"""From sentences to scores: windows, batches, encoder, heads and the saved format."""
