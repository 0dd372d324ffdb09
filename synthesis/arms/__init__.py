"""The systems that answer: a model, a file, a program, a service or a conversation."""
