"""The validate stage's work: lengths, the set scorer and the model card."""
