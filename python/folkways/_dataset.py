"""A dataset's folder, and the jobs that can be run on it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Unpack, overload

from folkways import _jobs, _native, options
from folkways._errors import InputError
from folkways._results import Hit, Hits, Report, Table
from folkways._tables import PathLike, Rows, as_sheet, rows_file


class Dataset:
    """A dataset's folder, which the first job creates. Keywords are the flags' names, with `_` for `-`."""

    def __init__(self, folder: PathLike = "outputs/default") -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._index = _native.Index()

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Dataset({str(self.folder)!r})"

    def __reduce__(self) -> tuple[type[Dataset], tuple[Path]]:
        return Dataset, (self.folder,)

    def run(self, **keywords: Unpack[options.Run]) -> Report:
        """Crawls and consolidates. With no keywords it goes on as before; `dry_run=True` only estimates."""
        return one(self._call("run", keywords))

    def crawl(self, **keywords: Unpack[options.Crawl]) -> Report:
        """Asks a model about concepts and cultures, and stores the raw assertions."""
        return one(self._call("crawl", keywords))

    def add(self, rows: Rows, **keywords: Unpack[options.Add]) -> Report:
        """Imports a DataFrame, an Arrow table, dicts or a file, with `concept`, `culture` and `assertion`."""
        return one(self._call("import", keywords, rows))

    def consolidate(self, **keywords: Unpack[options.Consolidate]) -> Report:
        """Turns the raw assertions into claims."""
        return one(self._call("consolidate", keywords))

    def verify(self, **keywords: Unpack[options.Verify]) -> Report:
        """Has a model score the claims, or checks them `against` documents."""
        return one(self._call("verify", keywords))

    def refresh(self, old: PathLike, **keywords: Unpack[options.Refresh]) -> Report:
        """Asks the questions of the dataset `old` of a new model, into this one."""
        return one(self._call("refresh", {**keywords, "from": old}))

    def diff(self, new: PathLike, **keywords: Unpack[options.Diff]) -> Report:
        """Says which of this dataset's claims `new` keeps, drops and contradicts, and what it adds."""
        return one(self._call("diff", keywords, self, new))

    def status(self) -> Report:
        """What the dataset holds, and what it has cost."""
        return one(self._call("status", {}))

    def show(self, claim: str) -> Report:
        """The members, prompts, sources and conflicts of the claim with this id."""
        return one(self._call("show", {}, claim))

    def claims(self, **keywords: Unpack[options.Export]) -> Table:
        """The claims that the filters admit. `table="raw"` and the like give the other tables."""
        return Table(self._call("export", {**keywords, "format": "parquet"}))

    def export(self, output: PathLike, **keywords: Unpack[options.Export]) -> Report:
        """Writes a file, or with `format="hub"` a folder that is ready to upload."""
        return one(self._call("export", {**keywords, "output": Path(output).expanduser().absolute()}))

    @overload
    def search(self, text: str, **keywords: Unpack[options.Search]) -> Hits: ...  # type: ignore[overload-overlap]

    @overload
    def search(self, text: Iterable[str], **keywords: Unpack[options.Search]) -> list[Hits]: ...

    def search(self, text: str | Iterable[str], **keywords: Unpack[options.Search]) -> Hits | list[Hits]:
        """The claims that bear on a phrase or a situation. A list of texts gives a list of lists."""
        texts = [text] if isinstance(text, str) else list(text)
        for place, it in enumerate(texts):
            if not isinstance(it, str) or not it.strip() and not keywords.get("culture"):
                raise InputError(f"text {place} is {it!r}. Give words to search for")
        answers = Report._of_lines(self._call("search", keywords, texts[0], texts=texts)) if texts else []
        found = [Hits(map(hit, answer.hits), answer.notes) for answer in answers]
        return found[0] if isinstance(text, str) else found

    def review_sheet(self, file: PathLike, **keywords: Unpack[options.ReviewSheet]) -> Report:
        """Writes a CSV file or a workbook of claims, for people to fill in."""
        return one(self._call("review export", keywords, file))

    def add_verdicts(self, rows: Rows, **keywords: Unpack[options.AddVerdicts]) -> Report:
        """Reads a sheet that was filled in, or any table with `id` and `verdict`."""
        return one(self._call("review import", keywords, as_sheet(rows)))

    def review_status(self) -> Report:
        """Counts, estimated precision, and agreement between reviewers."""
        return one(self._call("review status", {}))

    def _call(self, command: str, keywords: Mapping[str, object], *given: Rows, texts: Sequence[str] = ()) -> bytes:
        if command not in ("search", "export", "status", "show"):
            self._index = _native.Index()
        with tempfile.TemporaryDirectory() as scratch:
            flags = [f"--dataset={os.fspath(self)}", "--json", *_jobs.flags(command, keywords, Path(scratch))]
            files = ["--", *(rows_file(it, Path(scratch)) for it in given)] if given else []
            return _jobs.run([*command.split(), *flags, *files], list(texts), self._index)


def one(output: bytes) -> Report:
    return Report._of_lines(output)[0]


def hit(fields: Mapping[str, object]) -> Hit:
    found = Report(fields)
    return Hit(found.score, found.culture, found.concept, found.assertion, found.id, found)
