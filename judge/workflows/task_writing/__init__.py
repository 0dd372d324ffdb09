"""Writes tasks from traffic, from documents or from a git repository, and a study for them."""
