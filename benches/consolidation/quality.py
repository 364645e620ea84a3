"""How well claims match labelled ones, for each judge and for the baseline."""

import json
import random
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from benches.consolidation.judge_stand_in import Finding, Judge, StandIn, Statement
from benches.harness import Bench, Row, measure, read, table, write

MEDOID = ("--summarizer", "medoid")
FIGURES = [
    "f1",
    "precision",
    "recall",
    "duplicates",
    "opposites_merged",
    "conflicts_found",
    "conflicts_right",
    "cultures_mixed",
    "lost",
]
HEADER = ["grouping", *(figure.replace("_", " ") for figure in FIGURES), "readings a row", "input tokens a row"]
SEMANTONEG_ITEMS = 300


def from_labels(gold: list[Row]) -> Judge:
    rows_of = defaultdict(list)
    for row in gold:
        rows_of[row["assertion"]].append(row)

    def judge(statements: list[Statement]) -> list[Finding]:
        rows = [max(rows_of[it.text], key=lambda row: row["gold_culture"] == it.culture) for it in statements]

        def numbers(claims: Sequence[str]) -> list[int]:
            return [number for number, row in enumerate(rows, 1) if row["gold_claim"] in claims]

        claims = {row["gold_claim"]: row for row in rows}
        return [
            Finding(members=numbers([claim]), assertion=row["assertion"], opposes=numbers(row["opposes"]))
            for claim, row in claims.items()
        ]

    return judge


def nonsense(statements: list[Statement]) -> list[Finding]:
    chance = random.Random(statements[0].text)

    def numbers() -> list[int]:
        return [chance.randint(-2, len(statements) + 3) for _ in range(chance.randint(0, 4))]

    return [Finding(members=numbers(), assertion="The moon is cheese.", opposes=numbers()) for _ in range(4)]


def scored(bench: Bench, name: str, dataset: str, gold: Path, *flags: str) -> list[object]:
    result = bench.consolidate(dataset, gold, *flags).result
    score = bench.tool("score.py", gold, bench.claims(dataset)).result
    work = (result["consolidation"]["readings"], result["input_tokens"])
    return [name, *(score[figure] for figure in FIGURES), *(round(count / result["raw"], 1) for count in work)]


def script(bench: Bench, tool: str, *arguments: str | Path) -> None:
    subprocess.run([sys.executable, bench.material / "tools" / tool, *arguments], stdout=subprocess.DEVNULL, check=True)


def labelled(bench: Bench, name: str) -> None:
    """Rows of a later run are for `refreshed`."""
    rows = [row for row in read(bench.data(name)) if row.get("run") != "new"]
    present = {row["gold_claim"] for row in rows}
    rows = [row | {"opposes": [claim for claim in row["opposes"] if claim in present]} for row in rows]
    gold = write(bench.scratch / name, rows)

    def lines() -> Iterator[list[object]]:
        for title, tool in [("MANGO in Python", "baseline.py"), ("cosine, given the true cultures", "cosine.py")]:
            script(bench, tool, gold, bench.scratch / "baseline.jsonl")
            score = bench.tool("score.py", gold, bench.scratch / "baseline.jsonl").result
            yield [f"baseline: {title}", *(score[figure] for figure in FIGURES), 0, 0]
        yield scored(bench, "`--method mango`", f"mango-{name}", gold, "--method", "mango", *MEDOID)
        for judge in ("none", "local"):
            yield scored(bench, f"`--judge {judge}`", f"{judge}-{name}", gold, "--judge", judge, *MEDOID)
        for title, judged_by in [("knows the labels", from_labels(rows)), ("answers nonsense", nonsense)]:
            flags = StandIn(judged_by).flags
            yield scored(bench, f"`--judge model`, a stand-in that {title}", f"{title}-{name}", gold, *flags)

    print(f"\n{name}, {len(rows)} rows")
    table(HEADER, lines())


def hard_pairs(bench: Bench) -> None:
    pairs = read(bench.data("hard-pairs.jsonl"))
    rows = [
        {"concept": pair["concept"], "culture": f"group {at}", "gold_culture": at, "assertion": pair[side]}
        for at, pair in enumerate(pairs)
        for side in "ab"
    ]
    raw, out = write(bench.scratch / "pairs.jsonl", rows), bench.scratch / "baseline.jsonl"

    def lines() -> Iterator[list[object]]:
        script(bench, "cosine.py", raw, out)
        yield ["baseline: cosine", len(rows) - len(read(out))]
        for flag, value in [("--method", "mango"), ("--judge", "none"), ("--judge", "local")]:
            bench.consolidate(f"pairs-{value}", raw, flag, value, *MEDOID)
            members = [{it["assertion"] for it in claim["cluster"]} for claim in read(bench.claims(f"pairs-{value}"))]
            yield [f"`{flag} {value}`", sum(any({it["a"], it["b"]} <= texts for texts in members) for it in pairs)]

    table(["grouping", f"hard pairs merged, of {len(pairs)}"], lines())


def refreshed(bench: Bench) -> None:
    """Compares the labelled claims of a crawl with those of its refresh."""
    gold, report = bench.data("crawl-dev.jsonl"), bench.scratch / "diff.json"
    files = [bench.scratch / f"{run}.jsonl" for run in ("old", "new")]
    script(bench, "score_diff.py", "write", gold, *files)
    for file in files:
        measure([bench.binary, "import", file, "--json", "--dataset", file.with_suffix("")])
    figures = ["kept_found", "kept_right", "contradictions_found", "contradictions_right"]

    def line(name: str, *flags: str) -> list[object]:
        folders = [file.with_suffix("") for file in files]
        report.write_text(json.dumps(measure([bench.binary, "diff", *folders, "--json", "--no-cache", *flags]).result))
        score = bench.tool("score_diff.py", "score", gold, report).result
        return [name, *(score[figure] for figure in figures)]

    table(
        ["diff", *(figure.replace("_", " ") for figure in figures)],
        [
            line("`--judge none`", "--judge", "none"),
            line("`--judge local`", "--judge", "local"),
            line("`--judge model`, a stand-in that knows the labels", *StandIn(from_labels(read(gold))).flags),
        ],
    )


def claims(bench: Bench) -> None:
    labelled(bench, "crawl-dev.jsonl")
    labelled(bench, "claims-dev.jsonl")
    hard_pairs(bench)
    refreshed(bench)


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
            scored(bench, f"{name}, {len(kept)} rows", judge, part, "--judge", judge, *MEDOID)
            for judge, name in judges.items()
        ),
    )


def semantoneg(bench: Bench) -> None:
    """Each item is a culture of its own: a sentence, its paraphrase, and two near copies that say otherwise."""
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
