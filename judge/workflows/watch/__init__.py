"""Has a pass rate fallen? Follows each check over periods, and looks for the cause of a fall."""
