"""Where the repository's own files are, and the code that its guides show."""

import re
from pathlib import Path

TESTS = Path(__file__).parent
ROOT = TESTS.parent
DOCS = ROOT / "docs"


def blocks(guide):
    """Writes the files that the guide shows, and gives its other blocks by language."""
    found = {}
    fence = r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```'
    for language, name, text in re.findall(fence, (DOCS / guide).read_text(), re.M | re.S):
        if name:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        else:
            found[language] = found.get(language, "") + text
    return found
