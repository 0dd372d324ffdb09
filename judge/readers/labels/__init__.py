"""Reads people's labels, and matches them to the answers that they are about."""
