"""Explains wins, losses and failed grades by themes."""
