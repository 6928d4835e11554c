"""Numbers as text, and results as tables."""
