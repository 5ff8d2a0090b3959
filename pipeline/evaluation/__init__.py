"""The test stage's work: baselines and figures."""
