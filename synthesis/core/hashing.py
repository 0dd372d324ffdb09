"""Content hashes, for cache keys and manifests."""

import hashlib
import json
from typing import Any

from pydantic import ConfigDict, TypeAdapter

_ANY_VALUE: TypeAdapter[Any] = TypeAdapter(Any, config=ConfigDict(ser_json_inf_nan="constants"))


def digest(value: object) -> str:
    """Return the SHA-256 of a value's JSON form.

    The order of a mapping's keys counts, because it shapes prompts and schemas.
    """
    return hashlib.sha256(json.dumps(value, default=_as_json).encode()).hexdigest()


def _as_json(value: object) -> Any:
    return _ANY_VALUE.dump_python(value, mode="json", by_alias=True)
