"""Chooses what people are asked to label."""
