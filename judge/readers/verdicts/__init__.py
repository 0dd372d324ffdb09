"""Reads files of verdicts, from this package or from other tools, into one table."""
