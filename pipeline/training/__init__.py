"""The train stage's work: the loop, its schedule, its state and its statistics."""
