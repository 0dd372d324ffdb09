"""The kinds of judge. `kinds.py` builds the one that a study's entry describes."""
