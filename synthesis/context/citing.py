"""Replies that are lists of claims, each citing the evidence that the model was shown."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, create_model

_TIGHT_BUDGET = 2000
_TOKENS_PER_CLAIM = 160  # with its keys, and with a text and sources as long as these
_LONGEST_TEXT = 200
_MOST_SOURCES = 2


def claims_shape(
    ids: Sequence[str], choices: Mapping[str, Sequence[str]], max_tokens: int | None = None
) -> type[BaseModel]:
    """Return the shape of a reply that lists claims, each citing some of these `ids`.

    A tight `max_tokens` bounds the number and length of the claims, since a reply that is cut
    off is lost whole. Enums and bounds are in the schema alone, and are not validated: a wrong
    value costs its claim, not the whole reply.
    """

    def all_required(schema: dict[str, Any]) -> None:
        schema["required"] = list(schema["properties"])
        for part in schema["properties"].values():
            part.pop("default", None)

    cited: Any = {"items": {"type": "string", "enum": list(ids)}} if ids else {}
    text: Any = {}
    claims: Any = {}
    if max_tokens and max_tokens < _TIGHT_BUDGET:
        text = {"maxLength": _LONGEST_TEXT}
        cited |= {"minItems": 1, "maxItems": _MOST_SOURCES}
        claims = {"minItems": 1, "maxItems": max(1, max_tokens // _TOKENS_PER_CLAIM)}
    fields: dict[str, Any] = {
        "text": (str, Field(json_schema_extra=text)),
        "sources": (list[str], Field(json_schema_extra=cited)),
        **{n: (str, Field("", json_schema_extra={"enum": [*c]})) for n, c in choices.items()},
    }
    claim = create_model("Claim", __config__=ConfigDict(json_schema_extra=all_required), **fields)
    return create_model("Claims", claims=(list[claim], Field(json_schema_extra=claims)))


def resolved(cited: Iterable[str], shown: Collection[str]) -> list[str]:
    """Return the cited ids that the model was shown, each once and without brackets."""
    return [source for source in dict.fromkeys(c.strip("[] ") for c in cited) if source in shown]
