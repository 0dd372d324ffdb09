"""Measures a comparison, or one arm's grades, from their observations. It decides nothing."""
