"""Decides: whether a declared claim holds, and what to do about a candidate."""
