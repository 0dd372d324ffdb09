"""Evidence, retrieval and notes: the two kinds of context that an arm can be given."""
