"""Turns verdicts, grades, measures and labels into `Observations`, and those into estimates."""
