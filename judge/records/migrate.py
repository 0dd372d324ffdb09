"""Works out from stored data what an earlier release did differently."""

from typing import Any, Literal

ReasonField = Literal["explanation", "reasoning"]
"""The field of a judge's reply that says why. Some models refuse to be asked for `reasoning`."""


def reason_field_of(instructions: str | None) -> ReasonField:
    """Return the field that a run's or a drift folder's stored instructions ask for.

    Later calls for the same folder ask for it too, so that no folder mixes two prompts.
    """
    reply_form = (instructions or "").rpartition("\n")[2]
    return "explanation" if reply_form.startswith('{"explanation"') else "reasoning"


def result_with_doubts(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a result's JSON without its `notes`, which become its doubts if it has none."""
    doubts = [{"code": "input", "status": "note", "finding": n} for n in stored.get("notes", ())]
    return {"doubts": doubts} | {key: value for key, value in stored.items() if key != "notes"}
