"""The plain answers of a file, for tests that need nothing else from it."""

from judge.readers.tables.answers import read_answer_file


def answer_texts(path, tasks=()):
    return {key: each.answer for key, each in read_answer_file(path, tasks).responses.items()}
