"""The kinds of judge and grader, their prompts, and the blinding that they all get."""
