"""The record type that all sources of evidence are converted to."""

from unicodedata import normalize

from pydantic import BaseModel, ConfigDict, Field

_PATHS_SHOWN = 3


class Evidence(BaseModel):
    """One piece of evidence that a model can cite, such as a commit, a passage or an issue."""

    model_config = ConfigDict(frozen=True)

    id: str = Field(min_length=1)
    """A short and stable name, which models cite as `[id]`."""
    kind: str = "document"
    """`commit`, `document`, `source`, `issue`, `pull_request`, `comment`, or any other name."""
    title: str = ""
    text: str
    paths: tuple[str, ...] = ()
    """The files that it is about, by their present names."""
    author: str | None = None
    date: str | None = None
    renames: tuple[tuple[str, str], ...] = ()
    """The old and the new path of each file that a commit renamed."""
    imports: tuple[str, ...] | None = None
    """The repository's files that a source file imports, or None if it was not parsed."""
    defines: tuple[str, ...] = ()

    def as_line(self) -> str:
        """Return the record as one line, as a model sees it after its citation."""
        about = [self.author, self.date]
        if self.kind == "commit":
            moves = {new: f"{old} renamed to {new}" for old, new in self.renames}
            about += [moves.get(path, path) for path in self.paths[:_PATHS_SHOWN]]
            about += ["..."] * (len(self.paths) > _PATHS_SHOWN)
        origin = ", ".join(filter(None, about))
        heading = f"{self.title} ({origin})" if origin else self.title
        return " ".join(": ".join(filter(None, [heading.strip(), self.text])).split())


class Provenance(BaseModel):
    """Where a set of records came from, and what it lacks."""

    commit: str | None = None
    records: dict[str, int] = {}
    """The number of records of each kind."""
    redactions: int = 0
    notes: list[str] = []
    """Each budget that ran out, and whatever else is missing."""
    embedder: str | None = None


class Corpus(BaseModel):
    """A study's evidence, and where it came from."""

    records: list[Evidence] = []
    provenance: Provenance = Provenance()


def names_of(source: str) -> set[str]:
    """Return the names that a task may give a record: its id, its file, or a short commit id."""
    source = normalize("NFC", source)
    is_commit = len(source) >= 7 and all(char in "0123456789abcdef" for char in source)
    return {source, source.rpartition("#")[0] or source, source[:7] if is_commit else source}


def gold_name(item: str) -> str:
    """Return the standard form of a name by which a task marks a record as relevant."""
    item = normalize("NFC", item).replace("\\", "/").removeprefix("./")
    return min(names_of(item), key=len) if "#" not in item else item
