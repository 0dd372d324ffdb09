"""Reads a Parquet file with DuckDB, which can hold the unpacking to a memory limit."""

import glob
import json
from pathlib import Path
from typing import Any

import numpy as np

from judge.readers.tables.text import MAX_TABLE_BYTES, check_size
from synthesis.core.errors import InputError

_ROWS = "from read_parquet(?, hive_partitioning = false)"


def parquet_rows(path: Path) -> list[dict[str, Any]]:
    """Return a Parquet file's rows as JSON would hold them. Their size as JSON is limited."""
    import duckdb

    check_size(path, MAX_TABLE_BYTES)
    settings: dict[str, Any] = {
        "memory_limit": f"{max(2 * MAX_TABLE_BYTES, 100_000_000)}B",
        "temp_directory": "",
        "threads": 1,
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    written, size = [], 0
    try:
        with duckdb.connect(config=settings) as database:
            file = [glob.escape(str(path.absolute()))]
            types = database.execute(f"describe {_ROWS}", file).fetchall()
            rows = database.execute(f"select to_json(struct_pack(*columns(*))) {_ROWS}", file)
            while row := rows.fetchone():
                if (size := size + len(row[0])) > MAX_TABLE_BYTES:
                    raise MemoryError
                written.append(row[0])
    except (MemoryError, duckdb.OutOfMemoryException):
        raise InputError(f"{path}: it unpacks to over {MAX_TABLE_BYTES // 10**6} MB.") from None
    except (duckdb.Error, UnicodeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: not a readable Parquet file ({cause}).") from None
    narrow = {name for name, kind, *_ in types if kind == "FLOAT"}
    objects = [json.loads(text, parse_constant=lambda _: None) for text in written]
    for item in objects:
        for name, cell in item.items():
            if name in narrow and cell is not None:  # or a 32-bit 0.7 would be below 0.7
                item[name] = float(str(np.float32(cell)))
            elif isinstance(cell, list | dict):
                item[name] = _without_padding(cell)
    return objects


def _without_padding(value: Any) -> Any:
    """Parquet gives each object the keys of all the others in its column, filled with null."""
    if isinstance(value, dict):
        return {key: _without_padding(item) for key, item in value.items() if item is not None}
    return list(map(_without_padding, value)) if isinstance(value, list) else value
