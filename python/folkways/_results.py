"""What the methods return. Each prints readably in a terminal and in a notebook, and its text stays text."""

from __future__ import annotations

import html
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import datasets
    import pandas
    import polars
    import pyarrow

ROWS_SHOWN = 10
CHARS_SHOWN = 200
COLUMNS_SHOWN = ("culture", "concept", "assertion", "freq")


def printable(value: object) -> str:
    return "".join(character if character.isprintable() else " " for character in str(value))


def short(value: object) -> str:
    text = printable(value)
    return text if len(text) <= CHARS_SHOWN else text[:CHARS_SHOWN] + "…"


def as_text(rows: Iterable[Iterable[object]], footer: str = "") -> str:
    return "\n".join([*(" · ".join(map(short, row)) for row in rows), printable(footer)]).strip()


def as_html(header: Iterable[str], rows: Iterable[Iterable[object]], footer: str = "") -> str:
    def line(tag: str, cells: Iterable[object]) -> str:
        return "".join(f'<{tag} style="text-align: left">{html.escape(short(cell))}</{tag}>' for cell in cells)

    lines = "".join(f"<tr>{cells}</tr>" for cells in (line("th", header), *(line("td", row) for row in rows)))
    # The classes keep a notebook from reading the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore"><table>{lines}</table><p>{html.escape(footer)}</p></div>'


class Report(dict[str, Any]):
    """What a job did: the fields that the command's `--json` prints, as keys and as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"this report has no {name!r}. It has {', '.join(self)}")
        return self[name]

    def _rows(self) -> Iterator[tuple[str, object]]:
        for name, value in self.items():
            if isinstance(value, Mapping):
                value = ", ".join(f"{key} {it}" for key, it in value.items() if it and not isinstance(it, dict | list))
            if value not in (None, "", []):
                yield name, value

    def __repr__(self) -> str:
        return as_text([f"{name}: {value}"] for name, value in self._rows())

    def _repr_html_(self) -> str:
        return as_html((), self._rows())

    @staticmethod
    def _of_lines(output: bytes) -> list[Report]:
        return [Report(json.loads(line)) for line in output.splitlines()]


@dataclass(frozen=True)
class Hit:
    """A claim that bears on a text. `fields` has all that `folkways search --json` prints."""

    score: float
    culture: str
    concept: str
    assertion: str
    id: str
    fields: Report = field(repr=False)

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]


class Hits(list[Hit]):
    """One text's hits, best first. `notes` says why there are few, or from a wider culture."""

    def __init__(self, hits: Iterable[Hit], notes: Sequence[str] = ()) -> None:
        super().__init__(hits)
        self.notes = list(notes)

    def _rows(self) -> list[list[object]]:
        return [[f"{hit.score:.2f}", hit.culture, hit.concept, hit.assertion] for hit in self]

    def __repr__(self) -> str:
        return as_text(self._rows(), "; ".join(self.notes)) or "[]"

    def _repr_html_(self) -> str:
        return as_html(("score", *COLUMNS_SHOWN[:3]), self._rows(), "; ".join(self.notes))


class Table:
    """Rows in Arrow's memory. Iterating gives dicts."""

    def __init__(self, parquet: bytes) -> None:
        import pyarrow.parquet

        self._arrow = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(parquet)).read()

    def to_arrow(self) -> pyarrow.Table:
        return self._arrow

    def to_pandas(self) -> pandas.DataFrame:
        """The nested columns, such as `cluster`, stay in Arrow's memory, and give Python lists when read."""
        import pandas
        import pyarrow

        return self._arrow.to_pandas(
            types_mapper=lambda it: pandas.ArrowDtype(it) if pyarrow.types.is_list(it) else None
        )

    def to_polars(self) -> polars.DataFrame:
        import polars

        return polars.DataFrame(self._arrow)

    def to_datasets(self) -> datasets.Dataset:
        import datasets

        return datasets.Dataset(self._arrow)

    @property
    def column_names(self) -> list[str]:
        return list(self._arrow.column_names)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._arrow.__arrow_c_stream__(requested_schema)

    def __len__(self) -> int:
        return len(self._arrow)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for batch in self._arrow.to_batches():
            yield from batch.to_pylist()

    def _head(self) -> tuple[list[str], list[list[object]], str]:
        names = [name for name in COLUMNS_SHOWN if name in self.column_names] or self.column_names[:4]
        rows = [[row[name] for name in names] for row in self._arrow.slice(0, ROWS_SHOWN).to_pylist()]
        return names, rows, f"{len(self):,} rows, {len(self.column_names)} columns"

    def __repr__(self) -> str:
        return as_text(*self._head()[1:])

    def _repr_html_(self) -> str:
        return as_html(*self._head())
