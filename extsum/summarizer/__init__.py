"""The Python API: a request in, a summary out."""
