"""How often an indirect situation finds its own claim, and how often an irrelevant question finds nothing."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benches.harness import Bench, Row, read, table, write
from benches.search.client import warm_search
from benches.search.cosine import LEAST_COSINE, Embedder, nearest
from benches.search.queries import lines

TOP = 3
IRRELEVANT = "-"
# For each query, and each of its hits, the labels of the hit's members.
Results = Sequence[Sequence[set[str]]]


def indirect(bench: Bench, dataset: Path | None) -> None:
    raw = [row for row in read(bench.data("crawl-dev.jsonl")) if row["run"] == "old"]
    fields = ("concept", "culture", "assertion")
    if dataset is None:
        rows = write(bench.scratch / "raw.jsonl", ({field: row[field] for field in fields} for row in raw))
        bench.consolidate("crawl", rows, "--judge", "local", "--summarizer", "medoid")
        dataset = bench.scratch / "crawl"
    gold = {tuple(row[field] for field in fields): row["gold_claim"] for row in raw}

    def labels(claim: Row) -> set[str]:
        return {gold[tuple(member[field] for field in fields)] for member in claim["cluster"]}

    claims, embedder = read(dataset / "assertions.jsonl"), Embedder()
    by_id = {claim["id"]: labels(claim) for claim in claims}
    vectors = embedder.many(["{culture}, {concept}: {assertion}".format_map(claim) for claim in claims])

    def rows_of(name: str, dataset: Path) -> Iterator[list[str]]:
        wanted, texts = zip(*(line.split(" | ", 1) for line in lines(Path(__file__).with_name(name))), strict=True)
        with warm_search(bench.binary, dataset) as search:
            found = [[by_id[hit["id"]] for hit in search(text, TOP)["hits"]] for text in texts]
        for label, text, hits in zip(wanted, texts, found, strict=True):
            if not is_right(label, hits):
                print(f"wanted {label}, found {hits}: {text}", file=sys.stderr)
        yield [name, "Folkways", *shares(wanted, found)]
        asked = embedder.many(texts)
        for bound, least in [("", -1.0), (f" above {LEAST_COSINE}", LEAST_COSINE)]:
            found = [[labels(claims[row]) for row in nearest(vectors, query, TOP, least)] for query in asked]
            yield [name, f"cosine{bound}", *shares(wanted, found)]

    header = ["queries", "search", f"right in the top {TOP}", "nothing for an irrelevant query"]
    table(header, (row for name in ("indirect-tuning.txt", "indirect.txt") for row in rows_of(name, dataset)))


def is_right(label: str, hits: Sequence[set[str]]) -> bool:
    return not hits if label == IRRELEVANT else any(label in hit for hit in hits)


def shares(wanted: Sequence[str], found: Results) -> list[str]:
    pairs = list(zip(wanted, found, strict=True))
    outcomes = [[is_right(*pair) for pair in pairs if (pair[0] == IRRELEVANT) == kind] for kind in (False, True)]
    return [f"{sum(right) / len(right):.0%} ({sum(right)}/{len(right)})" for right in outcomes]
