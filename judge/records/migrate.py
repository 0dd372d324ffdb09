"""Works out from stored data what an earlier release did differently."""

from typing import Literal

ReasonField = Literal["explanation", "reasoning"]
"""The field of a judge's reply that says why. Some models refuse to be asked for `reasoning`."""


def reason_field_of(instructions: str | None) -> ReasonField:
    """Return the field that a run's or a drift folder's stored instructions ask for.

    Later calls for the same folder ask for it too, so that no folder mixes two prompts.
    """
    reply_form = (instructions or "").rpartition("\n")[2]
    return "explanation" if reply_form.startswith('{"explanation"') else "reasoning"
