"""Writes the tables and the lists that a caller has in memory to files that the native part reads."""

import csv
import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Protocol, TypeAlias, cast


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


PathLike: TypeAlias = str | os.PathLike[str]
Rows: TypeAlias = PathLike | ArrowStream | Mapping[str, object] | Iterable[Mapping[str, object]]
"""A file, a table of pandas, polars, Arrow or `datasets`, a dict of columns, or dicts."""
Names: TypeAlias = PathLike | ArrowStream | Iterable[str]
"""A file, a table, or the names themselves."""


def is_table(value: object) -> bool:
    """A series is not one."""
    return hasattr(value, "columns") or hasattr(value, "column_names") or hasattr(value, "read_all")


def names_file(names: Names, column: str, folder: Path) -> str:
    if isinstance(names, str | os.PathLike) or is_table(names):
        return rows_file(cast(Rows, names), folder)
    file = folder / f"{column}-{len(os.listdir(folder))}.csv"
    with file.open("w", encoding="utf-8", newline="") as out:
        listed = (name for name in cast(Iterable[str], names) if not is_missing(name))
        csv.writer(out, quoting=csv.QUOTE_ALL).writerows([name] for name in (column, *listed))
    return str(file)


def rows_file(rows: Rows, folder: Path) -> str:
    """The name is always the same, so that an import knows an edited table as it knows an edited file."""
    if isinstance(rows, str | os.PathLike):
        return os.path.expanduser(rows)
    if isinstance(rows, Mapping) and any(isinstance(value, str) for value in rows.values()):
        rows = [rows]
    folder = Path(tempfile.mkdtemp(dir=folder))
    if is_table(rows) or isinstance(rows, Mapping):
        file = folder / "table.parquet"
        write_parquet(rows, file)
    else:
        file = folder / "table.jsonl"
        with file.open("w", encoding="utf-8") as out:
            for row in cast(Iterable[Mapping[str, object]], rows):
                if not isinstance(row, Mapping):
                    raise TypeError(f"each row must be a dict, and one is a {type(row).__name__}")
                filled = {name: it for name, it in row.items() if not is_missing(it)}
                out.write(json.dumps(filled, default=plain) + "\n")
    return str(file)


def as_sheet(rows: Rows) -> Rows:
    """Dicts as columns of text, for the readers that take no JSON."""
    if isinstance(rows, Mapping) and any(isinstance(value, str) for value in rows.values()):
        rows = [rows]
    if isinstance(rows, str | os.PathLike | Mapping) or is_table(rows):
        return rows
    listed = list(cast(Iterable[Mapping[str, object]], rows))
    names = dict.fromkeys(name for row in listed for name in row)
    return {name: ["" if is_missing(row.get(name)) else str(row[name]) for row in listed] for name in names}


def is_missing(value: object) -> bool:
    """None, NaN, and pandas' NA and NaT."""
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")


def plain(value: object) -> object:
    """NumPy's numbers and arrays as Python's, and anything else as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def write_parquet(table: object, file: Path) -> None:
    import pyarrow
    import pyarrow.parquet

    # Only this form of a `datasets.Dataset` follows its selection of rows.
    if hasattr(table, "with_format"):
        table = table.with_format("arrow")[:]
    pyarrow.parquet.write_table(pyarrow.table(table), file)
