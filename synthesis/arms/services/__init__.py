"""Asks the user's own HTTP service. Its `settings` import no code that makes calls."""
