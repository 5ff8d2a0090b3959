"""Summaries written out as text, JSON lines or a page."""
