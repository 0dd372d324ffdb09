"""The graders behind a study's `checks`. `kinds.py` builds the one that a check describes."""
