"""The graders of single answers: those of a study's `checks`, of key facts, and of claims."""
