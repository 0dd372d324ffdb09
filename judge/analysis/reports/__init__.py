"""Puts figures, doubts and decisions together into each kind of result."""
