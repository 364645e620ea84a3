"""Benchmarks of `folkways audit coverage` and `audit recall`, each printed as a Markdown table.

    python -m benches.audits MATERIAL fields recall scale

MATERIAL is a folder with concepticon.tsv, blend.jsonl and culturebank.jsonl in data/, and corpus.py in tools/.
"""

import argparse
import csv
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from benches.diff.datasets import dataset, record
from benches.harness import Bench, Row, Run, measure, read, table
from benches.search.large import CLAIMS, claims

# The least that a script must do: read the claims, and count them by spelling.
BASELINE = """
import collections, json, sys
claims = map(json.loads, open(sys.argv[1], encoding="utf-8"))
print(json.dumps({"pairs": len(collections.Counter((claim["concept"], claim["culture"]) for claim in claims))}))
"""


def run(bench: Bench, folder: Path, *command: str | Path) -> Run:
    return measure([bench.binary, *command, "--json", "--dataset", folder])


def fields(bench: Bench) -> None:
    """How often a concept gets the field that Concepticon's editors gave it."""
    concepts: dict[str, list[Row]] = defaultdict(list)
    with bench.data("concepticon.tsv").open(encoding="utf-8") as lines:
        for row in csv.DictReader(lines, delimiter="\t"):
            concepts[row["field"]].append({"concept": row["gloss"], "culture": "Peru", "assertion": row["gloss"]})
    total = placed = agreed = 0
    for number, (field, rows) in enumerate(concepts.items()):
        audit = run(bench, dataset(bench, f"field-{number}", (record([row]) for row in rows)), "audit", "coverage")
        counts = {found["name"]: found["claims"] for found in audit.result["fields"]}
        total += audit.result["claims"]
        placed += audit.result["claims"] - counts["Other"]
        agreed += counts[field]
    table(
        ["concepts", "given a field", "of those, the editors' field"],
        [[f"{total:,}", f"{placed / total:.0%}", f"{agreed / placed:.0%}"]],
    )


def recall(bench: Bench, sample: str) -> None:
    """CultureBank's behaviours against BLEnD's questions. They come with no concept."""
    rows = (record([{**row, "concept": "behaviour"}]) for row in read(bench.data("culturebank.jsonl")))
    folder = dataset(bench, "culturebank", rows)
    audit = run(bench, folder, "audit", "recall", "--gold", bench.data("blend.jsonl"), "--sample", sample).result

    def line(name: str, part: Row) -> list[object]:
        share = f"{part['recall']:.1%} ({part['low']:.1%} to {part['high']:.1%})"
        return [name, f"{part['questions']:,}", f"{part['retrieved']:,}", share, f"{part['control']['value']:.1%}"]

    parts = sorted(audit["by_culture"], key=lambda part: -part["recall"])
    lines = [line("all", audit), *(line(part["name"], part) for part in parts)]
    table(["culture", "questions", "any claim found", "recall", "control"], lines)


def scale(bench: Bench, size: int) -> None:
    folder = dataset(bench, "large", claims(bench, size))
    runs = {
        "`audit coverage --html`": run(bench, folder, "audit", "coverage", "--html", bench.scratch / "report.html"),
        "Python, counting pairs only": measure([sys.executable, "-c", BASELINE, bench.claims("large")]),
    }
    table([f"{size:,} claims", "CPU seconds"], [[name, f"{it.cpu_seconds:.1f}"] for name, it in runs.items()])


def main() -> None:
    benchmarks: dict[str, Callable[[Bench], None]] = {
        "fields": fields,
        "recall": lambda bench: recall(bench, arguments.sample),
        "scale": lambda bench: scale(bench, arguments.size),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("material", type=Path)
    parser.add_argument("benchmarks", nargs="+", choices=benchmarks)
    parser.add_argument("--binary", type=Path, default=Path("target/release/folkways"))
    parser.add_argument("--sample", default="100%", help="of the questions, for recall")
    parser.add_argument("--size", type=int, default=CLAIMS, help="claims, for scale")
    arguments = parser.parse_args()
    for name in arguments.benchmarks:
        with tempfile.TemporaryDirectory() as scratch:
            benchmarks[name](Bench(arguments.binary, arguments.material, Path(scratch)))


if __name__ == "__main__":
    main()
