"""Fits a judge to human labels on one part of the tasks, and measures it on the rest."""
