"""Works out from stored data what an earlier release did differently."""

from typing import Any


def result_with_doubts(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a result's JSON without its `notes`, which become its doubts if it has none."""
    doubts = [{"code": "input", "status": "note", "finding": n} for n in stored.get("notes", ())]
    return {"doubts": doubts} | {key: value for key, value in stored.items() if key != "notes"}
