"""Draws a Document: fitted into a few lines or in full, as text, Markdown or HTML."""
