"""How often search finds the right concept and culture, and how often it rightly finds nothing."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benches.harness import Bench, Row, measure, read, table, write
from benches.search.client import warm_search
from benches.search.cosine import LEAST_COSINE, Embedder, nearest
from benches.search.queries import Labelled, Topic, labelled, lines

TOP = 2


def situations(bench: Bench, dataset: Path | None) -> None:
    """The held-out situations, on claims-dev.jsonl as Folkways consolidates it."""
    raw = bench.data("claims-dev.jsonl")
    if dataset is None:
        bench.consolidate("claims", raw, "--summarizer", "medoid")
        dataset = bench.scratch / "claims"

    def wording(row: Row) -> tuple[str, str, str]:
        return row["concept"], row["culture"], row["assertion"]

    gold = {wording(row): (row["gold_concept"], row["gold_culture"].removesuffix(" (country)")) for row in read(raw)}

    def topic(claim: Row) -> Topic:
        return Counter(gold[wording(member)] for member in claim["cluster"]).most_common(1)[0][0]

    compare(bench, dataset, labelled("situations.txt"), topic)


def development(bench: Bench, dataset: Path | None) -> None:
    """The queries on which the weights were chosen, on the statements that the judges were fitted to."""
    claims = []
    for line in lines(Path(__file__).parent.parent / "fit" / "statements.txt"):
        if line.startswith("#"):
            concept, culture = line.removeprefix("# ").split(" | ")
            continue
        sentences = line.removeprefix("! ").split(" | ")
        members = [{"concept": concept, "culture": culture, "assertion": text, "freq": 1} for text in sentences]
        claims.append({**members[0], "freq": len(members), "cluster": members})
    dataset = dataset or bench.scratch / "development"
    measure([bench.binary, "import", write(bench.scratch / "claims.jsonl", claims), "--json", "--dataset", dataset])

    def topic(claim: Row) -> Topic:
        return claim["cluster"][0]["concept"], claim["cluster"][0]["culture"]

    compare(bench, dataset, labelled("development.txt"), topic)


def compare(bench: Bench, dataset: Path, queries: Sequence[Labelled], topic: Callable[[Row], Topic]) -> None:
    claims = read(dataset / "assertions.jsonl")
    topics = {claim["id"]: topic(claim) for claim in claims}
    with warm_search(bench.binary, dataset) as search:
        answers = [search(query.text, TOP) for query in queries]
    found = [[topics[hit["id"]] for hit in answer["hits"]] for answer in answers]
    for query, answer, hits in zip(queries, answers, found, strict=True):
        if query.topic not in hits if query.topic else hits:
            print(f"wanted {query.topic}, found {hits}: {answer['masked']}", file=sys.stderr)

    def rows() -> Iterator[list[object]]:
        yield ["Folkways", *shares(queries, found)]
        embedder = Embedder()
        asked = embedder.many([query.text for query in queries])
        for name, form in [
            ("the sentence", "{assertion}"),
            ("culture, concept and sentence", "{culture}, {concept}: {assertion}"),
        ]:
            vectors = embedder.many([form.format_map(claim) for claim in claims])
            for bound, least in [(f"above {LEAST_COSINE}", LEAST_COSINE), ("no threshold", -1.0)]:
                hits = [[topic(claims[row]) for row in nearest(vectors, query, TOP, least)] for query in asked]
                yield [f"cosine to {name}, {bound}", *shares(queries, hits)]

    table(["search", "right first", f"right in the top {TOP}", "nothing for an irrelevant query"], rows())


def shares(queries: Sequence[Labelled], found: Sequence[list[Topic]]) -> list[str]:
    pairs = list(zip(queries, found, strict=True))
    outcomes = [
        [query.topic in hits[:1] for query, hits in pairs if query.topic],
        [query.topic in hits for query, hits in pairs if query.topic],
        [not hits for query, hits in pairs if not query.topic],
    ]
    return [f"{sum(right) / len(right):.0%} ({sum(right)}/{len(right)})" for right in outcomes]
