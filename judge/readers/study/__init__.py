"""Reads a study and all the files that it names."""
