"""A report's results task by task, for its page and its table."""
