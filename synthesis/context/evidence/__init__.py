"""Git history, source files, documents and GitHub issues as Evidence records."""
