"""Searches for a better prompt on the dev part of the tasks, and proves it on the sealed part."""
