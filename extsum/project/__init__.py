"""Commands that act on a DVC project: init, run and compare."""
