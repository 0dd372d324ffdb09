"""Reads tables of tasks and answers, from files or from memory."""
