"""How well claims match labelled ones, for each judge and for the baseline."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from benches.consolidation.judge_stand_in import Finding, Judge, StandIn
from benches.harness import Bench, Row, read, table, write

MEDOID = ("--summarizer", "medoid")
FIGURES = [
    "f1",
    "precision",
    "recall",
    "opposites_merged",
    "conflicts_found",
    "conflicts_right",
    "cultures_mixed",
    "lost",
]
HEADER = ["grouping", *(figure.replace("_", " ") for figure in FIGURES), "readings a row"]
SEMANTONEG_ITEMS = 300


def from_labels(gold: list[Row]) -> Judge:
    rows_of = defaultdict(list)
    for row in gold:
        rows_of[row["assertion"]].append(row)

    def judge(culture: str, statements: list[str]) -> list[Finding]:
        rows = [max(rows_of[text], key=lambda row: row["gold_culture"] == culture) for text in statements]

        def numbers(claims: Sequence[str]) -> list[int]:
            return [number for number, row in enumerate(rows, 1) if row["gold_claim"] in claims]

        claims = {row["gold_claim"]: row for row in rows}
        return [
            Finding(members=numbers([claim]), assertion=row["assertion"], opposes=numbers(row["opposes"]))
            for claim, row in claims.items()
        ]

    return judge


def nonsense(_culture: str, statements: list[str]) -> list[Finding]:
    chance = random.Random(statements[0])

    def numbers() -> list[int]:
        return [chance.randint(-2, len(statements) + 3) for _ in range(chance.randint(0, 4))]

    return [Finding(members=numbers(), assertion="The moon is cheese.", opposes=numbers()) for _ in range(4)]


def scored(bench: Bench, name: str, dataset: str, *flags: str, part: Path | None = None) -> list[object]:
    gold = part or bench.data("claims-dev.jsonl")
    result = bench.consolidate(dataset, gold, *flags).result
    score = bench.tool("score.py", gold, bench.claims(dataset)).result
    return [name, *(score[figure] for figure in FIGURES), round(result["consolidation"]["readings"] / result["raw"], 2)]


def claims(bench: Bench) -> None:
    gold = bench.data("claims-dev.jsonl")

    def rows() -> Iterator[list[object]]:
        bench.tool("baseline.py", gold, bench.scratch / "baseline.jsonl")
        score = bench.tool("score.py", gold, bench.scratch / "baseline.jsonl").result
        yield ["baseline: MANGO in Python", *(score[figure] for figure in FIGURES), 0]
        yield scored(bench, "`--method mango`", "mango", "--method", "mango", *MEDOID)
        yield scored(bench, "`--judge none`", "none", "--judge", "none", *MEDOID)
        yield scored(bench, "`--judge local`", "local", "--judge", "local", *MEDOID)
        labels = StandIn(from_labels(read(gold)))
        yield scored(bench, "`--judge model`, a stand-in that knows the labels", "labels", *labels.flags)
        yield scored(bench, "`--judge model`, a stand-in that answers nonsense", "nonsense", *StandIn(nonsense).flags)

    table(HEADER, rows())


def embedded_judge(bench: Bench) -> None:
    """On a seeded quarter of the concepts, since the embedded model is slow."""
    rows = read(bench.data("claims-dev.jsonl"))
    concepts = sorted({row["gold_concept"] for row in rows})
    chosen = random.Random(0).sample(concepts, len(concepts) // 4)
    kept = [row for row in rows if row["gold_concept"] in chosen]
    part = write(bench.scratch / "part.jsonl", kept)
    judges = {"local": "`--judge local`", "model": "`--judge model`, the embedded model"}
    table(
        HEADER,
        (
            scored(bench, f"{name}, {len(kept)} rows", judge, "--judge", judge, *MEDOID, part=part)
            for judge, name in judges.items()
        ),
    )


def semantoneg(bench: Bench) -> None:
    """Each item is a topic of its own: a sentence, its paraphrase, and two near copies that say otherwise."""
    items = random.Random(0).sample(read(bench.data("semantoneg.jsonl")), SEMANTONEG_ITEMS)
    raw = write(
        bench.scratch / "semantoneg.jsonl",
        (
            {"concept": "remark", "culture": f"group {item['idx']}", "assertion": text}
            for item in items
            for text in [item["input"], *item["sentences"]]
        ),
    )

    def row(name: str, dataset: str, *flags: str) -> list[object]:
        bench.consolidate(dataset, raw, *flags, *MEDOID)
        claim_of = {
            (member["culture"], member["assertion"]): claim["id"]
            for claim in read(bench.claims(dataset))
            for member in claim["cluster"]
        }
        paraphrases = opposites = right = 0
        for item in items:
            first, *others = (claim_of[f"group {item['idx']}", text] for text in [item["input"], *item["sentences"]])
            joined = others[item["label"]] == first
            wrongly = others.count(first) - joined
            paraphrases, opposites, right = paraphrases + joined, opposites + wrongly, right + (joined and not wrongly)
        return [name, *(f"{share / len(items):.1%}" for share in (right, paraphrases, opposites / 2))]

    table(
        ["grouping", "items wholly right", "paraphrases merged", "opposites merged"],
        [
            row("`--method mango`", "negation-mango", "--method", "mango"),
            row("`--judge none`", "negation-none", "--judge", "none"),
            row("`--judge local`", "negation-local", "--judge", "local"),
        ],
    )


def countries(bench: Bench) -> None:
    """Gives every name and demonym one sentence, so that the claims are the cultures that they resolve to."""
    owners = defaultdict(set)
    for country in read(bench.data("countries.jsonl")):
        for name in filter(None, [country["name"], country["official"], country["demonym"], *country["also"]]):
            owners[name.strip()].add(country["iso"])
    raw = write(
        bench.scratch / "names.jsonl", ({"concept": "tea", "culture": name, "assertion": "Tea."} for name in owners)
    )

    def row(name: str, dataset: str, *flags: str) -> list[object]:
        bench.consolidate(dataset, raw, *flags, *MEDOID)
        groups = [[owners[member["culture"]] for member in claim["cluster"]] for claim in read(bench.claims(dataset))]
        # A demonym that several countries share counts for whichever of them its group is.
        return [name, len(owners), len(groups), sum(not set.intersection(*group) for group in groups)]

    table(
        ["grouping", "spellings", "cultures", "cultures that merge countries"],
        [row("`--method mango`", "names-mango", "--method", "mango"), row("gazetteer", "names", "--judge", "none")],
    )
