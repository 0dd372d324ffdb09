"""The types and helpers that everything else here builds on. Nothing in it calls a model."""
