"""Derives a study and its questions from a git repository."""
