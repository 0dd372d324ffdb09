"""The frozen result models."""
