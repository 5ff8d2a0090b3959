"""Summarizing many documents: to standard output or a file, here, on workers or on Ray."""
