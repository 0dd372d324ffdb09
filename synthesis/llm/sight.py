"""Knows which models can see which files, so that none is asked about a file that it cannot see."""

from collections.abc import Iterable

from synthesis.core.content import Content
from synthesis.core.errors import Halt
from synthesis.core.file_formats import PDF, SVG
from synthesis.core.models import LOCAL_PREFIX, ModelSpec
from synthesis.llm.prices import listing
from synthesis.llm.transports.ollama import OLLAMA_PREFIXES

_LONGEST_SIDE_FOR_CLAUDE = 8000


def check_sight(model: ModelSpec, files: Iterable[Content], engine_sees: bool | None) -> None:
    """Raise Halt if a model is known not to see one of these files.

    `engine_sees` is whether its own engine says that it takes pictures, or None.
    """
    listed, is_hosted = listing(model), not model.name.startswith((LOCAL_PREFIX, *OLLAMA_PREFIXES))
    for file in files:
        is_pdf, side = file.media_type == PDF, max(file.width or 0, file.height or 0)
        cause = f"The model {model.name} cannot see {'PDFs' if is_pdf else 'pictures'}"
        if file.media_type == SVG:
            raise Halt(f"The model {model.name} cannot see an SVG file.", "Give it as a PNG.")
        if "claude" in model.name and side > _LONGEST_SIDE_FOR_CLAUDE:
            limit = f"{_LONGEST_SIDE_FOR_CLAUDE:,}"
            cause = f"A picture has a side of {side:,} pixels, and {model.name} takes {limit}."
            raise Halt(cause, "Make the picture smaller.")
        if is_pdf and not is_hosted:
            raise Halt(f"{cause}.", "Give each page as a picture, or use a model that reads PDFs.")
        if False in (engine_sees, model.sees_files):
            raise Halt(f"{cause}, and the tasks or answers have some.", "Use a model that can.")
        is_listed_as_able = listed.get("supports_pdf_input" if is_pdf else "supports_vision")
        if is_hosted and listed and not (is_listed_as_able or model.sees_files):
            raise Halt(
                f"{cause}, according to litellm's list, and the tasks or answers have some.",
                "Use a model that can. If the list is wrong, give this one `sees_files: true`.",
            )


def files_to_test(model: ModelSpec, files: Iterable[Content]) -> list[Content]:
    """Return the smallest picture and PDF, for a test call, unless the model is listed as able."""
    by_size = sorted(files, key=lambda file: -file.size)
    smallest = {file.media_type == PDF: file for file in by_size}
    return [] if listing(model) and not model.sees_files else list(smallest.values())
