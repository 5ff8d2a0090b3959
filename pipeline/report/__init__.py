"""Scores made readable: tables, intervals, the model card and the HTML page."""
