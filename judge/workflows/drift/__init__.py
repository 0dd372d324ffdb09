"""Has the judge changed? Records anchors and checks them, or compares two sets of verdicts."""
