"""Makes datasets out of ready claims, and compares them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from benches.harness import Bench, Row, Run, measure, write


def record(members: Sequence[Row]) -> Row:
    """A claim in MANGO's format, worded as its first member is."""
    cluster = [{field: member[field] for field in ("concept", "culture", "assertion")} for member in members]
    return {**cluster[0], "freq": len(cluster), "cluster": [{**member, "freq": 1} for member in cluster]}


def dataset(bench: Bench, name: str, records: Iterable[Row]) -> Path:
    folder = bench.scratch / name
    measure([bench.binary, "import", write(bench.scratch / f"{name}.jsonl", records), "--json", "--dataset", folder])
    return folder


def diff(bench: Bench, old: Path, new: Path, *flags: str | Path) -> Run:
    return measure([bench.binary, "diff", old, new, "--json", "--no-cache", *flags])
