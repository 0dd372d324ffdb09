"""Made-up secrets, built when a test runs, and a search for them in all that a run leaves."""

import hashlib
import re
import zlib
from base64 import b64decode, b64encode
from pathlib import Path


def made_up(seed):
    """Return 20 letters and digits, the same for each seed."""
    noise = b64encode(hashlib.sha256(seed.encode()).digest()).decode()
    return "Zq7" + re.sub(r"[\W_]", "", noise)[:17]


class Planted(dict):
    """By place, a secret of its own."""

    def __missing__(self, place):
        self[place] = made_up(place)
        return self[place]

    def address(self, place):
        return f"postgres://app:{self[place]}@db.internal:5432/shop"

    def key(self, place):
        return f"sk-{self[place]}4Xy2"

    def found_in(self, *texts):
        return sorted(place for place, secret in self.items() if any(secret in t for t in texts))


def everything_in(*folders):
    """Return the text of every file in these folders, with the pages' packed data unpacked."""
    files = [file for folder in folders for file in Path(folder).rglob("*") if file.is_file()]
    assert files
    texts = [file.read_bytes().decode(errors="replace") for file in files]
    packed = re.findall(r'type="text/plain">([\w+/=]+)</script>', "".join(texts))
    return "\n".join([*texts, *(zlib.decompress(b64decode(each)).decode() for each in packed)])
