"""Time, memory and model work for two large datasets, a tenth of whose claims changed."""

import json
import random
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

from benches.diff.datasets import dataset, diff, record
from benches.harness import Bench, Row, Run, table

CHANGED = 0.1
# The corpus has between three and four rows a claim.
ROWS_A_CLAIM = 4
HEADER = ["comparison", "kept", "contradicted", "dropped", "added", "texts embedded", "readings", "seconds", "peak MiB"]


def claims(corpus: Path, size: int) -> Iterator[list[Row]]:
    """Read afresh each time, since a process that held them all would pass its size on to the one that it starts."""
    with corpus.open(encoding="utf-8") as lines:
        pairs = groupby(map(json.loads, lines), lambda row: (row["concept"], row["culture"]))
        yield from (list(rows) for _, rows in islice(pairs, size))


def changed(old: Iterator[list[Row]]) -> Iterator[list[Row]]:
    """Rewords, negates or replaces a tenth of the claims. Each keeps its topic but no wording, so needs the judge."""
    chance = random.Random(0)
    unrelated = ["Nothing is known."]
    for rows in old:
        texts = [row["assertion"] for row in rows]
        if chance.random() < CHANGED:
            new = chance.choice(
                [
                    [f"As a rule, {text[0].lower()}{text[1:]}" for text in texts],
                    [f"It is not true that {text[0].lower()}{text[1:]}" for text in texts],
                    unrelated,
                ]
            )
            rows = [{**rows[0], "assertion": text} for text in new]
        unrelated = texts
        yield rows


def scale(bench: Bench, size: int, judge: str) -> None:
    corpus = bench.corpus(size * ROWS_A_CLAIM)
    old = dataset(bench, "old", map(record, claims(corpus, size)))
    new = dataset(bench, "new", map(record, changed(claims(corpus, size))))
    report = bench.scratch / "report.html"

    def row(name: str, run: Run) -> list[object]:
        counts = [run.result["counts"][kind] for kind in HEADER[1:5]]
        work = [run.result["work"]["embedded"], run.result["work"]["readings"]]
        return [name, *(f"{count:,}" for count in counts + work), f"{run.seconds:.1f}", run.peak_mib]

    def rows() -> Iterator[list[object]]:
        yield row(f"{size:,} claims against themselves", diff(bench, old, old))
        yield row(f"a tenth changed, `--judge {judge}`", diff(bench, old, new, "--judge", judge, "--html", report))

    table(HEADER, rows())
    print(f"\nThe HTML report has {report.stat().st_size / 1000:.0f} kB.")
