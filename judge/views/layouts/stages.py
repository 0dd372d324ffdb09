"""The layouts of the stages that can run alone: collecting evidence, and writing notes on it."""

from judge.analysis.wording import counted, tally
from judge.results.stages import Collected, Synthesized
from judge.views.document import Document, Paragraph, Prose, sentence
from synthesis.context.evidence.record import Provenance
from synthesis.core.outputs import Note


def lay_out_evidence(result: Collected) -> Document:
    lines = [Paragraph(line, "item", 3) for line in evidence_lines(result)]
    blocks = (
        sentence(f"Wrote {result.file}.", "verbatim", "essential"),
        Prose(lines, "summary", noun="note", is_joined=True),
    )
    return Document("Evidence", blocks)


def lay_out_notes(result: Synthesized) -> Document:
    notes = sorted(result.notes, key=lambda note: not note.failure)
    failed = sum(bool(note.failure) for note in notes)
    headline = f"{counted(len(notes), 'note')}, of which {failed:,} failed."
    blocks = (
        sentence(headline, "headline", "essential"),
        Prose([*map(_note, notes)], "summary", noun="note", is_joined=True),
    )
    return Document("Notes", blocks)


def _note(note: Note) -> Paragraph:
    lines = [f"{c.field}: {c.graded_text} [{', '.join(c.sources)}]" for c in note.claims]
    if note.failure:
        lines = [f"Failed ({note.failure}): {note.detail}"]
    return Paragraph("\n".join([f"{note.entity} ({note.arm}):", *lines]), "item")


def evidence_lines(evidence: Provenance) -> list[str]:
    """Return the sentences on what the evidence holds, and on how it is searched."""
    pinned = f" at commit {evidence.commit[:10]}" if evidence.commit else ""
    lines = [
        f"The evidence{pinned} has these records: {tally(evidence.records)}. "
        f"Secrets redacted: {evidence.redactions}."
    ]
    if embedder := evidence.embedder:
        alone = embedder.casefold() == "none"
        lines.append(
            f"Retrieval is BM25 {'alone, a weak baseline' if alone else f'fused with {embedder}'}."
        )
    return [*lines, *evidence.notes]
