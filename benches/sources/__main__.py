"""Benchmarks of `folkways verify --against`.

    pip install scikit-learn
    python -m benches.sources MATERIAL wice cited scale

MATERIAL is a folder with wice.jsonl, culturebank.jsonl and crawl-dev.jsonl in data/.
labels.tsv is model-labelled, by a reader who saw no scores.
"""

import argparse
import csv
import os
import random
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from benches.embedded.__main__ import auc, labelled
from benches.harness import Bench, Row, Run, measure, read, table, write

LABELS = Path(__file__).parent / "labels.tsv"
GAZETTEER = Path(__file__).parents[2] / "config" / "gazetteer.tsv"
SAMPLE = 100


def check(bench: Bench, name: str, claims: Iterable[Row], documents: Path) -> tuple[Run, list[Row]]:
    """Each row becomes one claim, as it is worded."""
    fields = ("concept", "culture", "assertion")
    rows = ({**{field: claim[field] for field in fields}, "cluster": []} for claim in claims)
    common = ["--json", "--dataset", str(bench.scratch / name)]
    if not (bench.scratch / name).exists():
        measure([bench.binary, "import", write(bench.scratch / f"{name}.jsonl", rows), *common])
    run = measure([bench.binary, "verify", "--against", documents, *common])
    checked = bench.scratch / f"{name}-checked.jsonl"
    measure([bench.binary, "export", "--all", "--quotations", "--yes", "--output", checked, *common])
    return run, read(checked)


def cites(claim: Row, stance: str) -> list[Row]:
    return [source for source in claim.get("sources", []) if source["stance"] == stance]


def wice(bench: Bench) -> None:
    """Each claim is held to its own page by a culture that only the two have. The even rows were fitted on."""
    rows = [{**row, "culture": f"group {at}"} for at, row in enumerate(read(bench.data("wice.jsonl")))]
    pages = write(bench.scratch / "pages.jsonl", ({"culture": row["culture"], "text": row["text"]} for row in rows))
    claims = ({"concept": row["title"], "culture": row["culture"], "assertion": row["claim"]} for row in rows)
    run, checked = check(bench, "wice", claims, pages)
    by_culture = {claim["culture"]: claim for claim in checked}

    def figures(name: str, part: list[Row]) -> list[object]:
        pairs = [(row["label"] == "supported", by_culture[row["culture"]]) for row in part]
        rates = [
            [bool(cites(claim, "supports")) == kind for truth, claim in pairs if truth == kind]
            for kind in (True, False)
        ]
        recall, rejection = (sum(right) / len(right) for right in rates)
        area = auc(name, [(truth, claim["scores"]["attestation"]) for truth, claim in pairs])
        return [*area, f"{(recall + rejection) / 2:.2f}", f"{recall:.0%}"]

    print(
        f"{run.seconds:.0f} s, {run.result['sources']['readings'] / len(rows):.1f} readings a claim, {run.peak_mib} MiB"
    )
    table(
        ["rows", "supported", "others", "AUC (95% interval)", "balanced accuracy", "supported and cited"],
        [figures("odd (held out)", rows[1::2]), figures("even", rows[::2]), figures("all", rows)],
    )


def cited(bench: Bench) -> None:
    """In the control, each claim is given to another claim's culture."""
    rows = read(bench.data("crawl-dev.jsonl")) + [row for row in labelled("sample.tsv") if row["run"] in ("0", "1")]
    claims = list({(row["culture"], row["assertion"]): row for row in rows}.values())
    run, checked = check(bench, "cited", claims, bench.data("culturebank.jsonl"))
    _, control = check(bench, "swapped", swapped(claims), bench.data("culturebank.jsonl"))
    with LABELS.open(encoding="utf-8", newline="") as lines:
        labels = {
            (row["claim"], row["line"]): row["label"]
            for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        }

    def figures(stance: str) -> list[object]:
        pairs = [(claim, source) for claim in checked for source in cites(claim, stance)]
        sample = random.Random(0).sample(pairs, min(SAMPLE, len(pairs)))
        found = [labels.get((claim["id"], source["document"].rsplit(":", 1)[1])) for claim, source in sample]
        counts = [sum(bool(cites(claim, stance)) for claim in part) for part in (checked, control)]
        return [stance, *counts, len(sample), found.count(stance), found.count(None)]

    print(f"{len(checked)} claims, {run.seconds:.0f} s, {run.result['sources']['readings']} readings")
    table(
        ["stance", "claims", "with the cultures swapped", "citations drawn", "right", "unlabelled"],
        map(figures, ("supports", "contradicts")),
    )


def swapped(claims: list[Row]) -> Iterator[Row]:
    """The name changes in the sentence too, or it would give the swap away."""
    spellings = {}
    for line in GAZETTEER.read_text(encoding="utf-8").splitlines():
        name, *rest = line.split("\t")
        names = [name, *(other for cell in rest[3:] for other in cell.split("; ") if other)]
        spellings.update({other.lower() + ending: names for other in names for ending in ("", "s")})
    chance = random.Random(0)
    for claim in claims:
        own = spellings.get(claim["culture"].lower(), [claim["culture"]])
        other = chance.choice([row for row in claims if spellings.get(row["culture"].lower()) != own])["culture"]
        named = "|".join(map(re.escape, sorted(own, key=len, reverse=True)))
        yield {**claim, "culture": other, "assertion": re.sub(rf"\b({named})s?\b", other, claim["assertion"])}


def scale(bench: Bench) -> None:
    """Pages of ten passages, from WiCE's sentences in random order. The index starts empty each time."""
    lines = [line for row in read(bench.data("wice.jsonl")) for line in row["text"].splitlines()]
    lines = [line for line in lines if 80 < len(line) < 200 and re.fullmatch(r"[A-Z].*\.", line)]
    cultures = sorted({row["culture"] for row in read(bench.data("crawl-dev.jsonl"))})
    claims, chance, rows = [{"concept": "tea", "culture": "Tuvalu", "assertion": "Tea is sweet."}], random.Random(0), []
    for pages in (10_000, 100_000):
        documents = write(
            bench.scratch / f"pages-{pages}.jsonl",
            (
                {
                    "title": chance.choice(cultures),
                    "text": "\n".join(f"## Part {at}\n" + " ".join(chance.choices(lines, k=3)) for at in range(10)),
                }
                for _ in range(pages)
            ),
        )
        run, _ = check(bench, f"scale-{pages}", claims, documents)
        again, _ = check(bench, f"again-{pages}", claims, documents)
        size = documents.stat().st_size >> 20
        rows.append(
            [run.result["sources"]["passages"], size, f"{run.seconds:.0f}", run.peak_mib, f"{again.seconds:.1f}"]
        )
    table(["passages", "MiB of text", "seconds", "peak MiB", "seconds for a second dataset"], rows)


def main() -> None:
    benchmarks = {"wice": wice, "cited": cited, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("material", type=Path)
    parser.add_argument("benchmarks", nargs="+", choices=benchmarks)
    parser.add_argument("--binary", type=Path, default=Path("target/release/folkways"))
    parser.add_argument("--keep", type=Path, help="a folder for the datasets, so that a second run reads nothing")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = arguments.keep or Path(temporary)
        scratch.mkdir(parents=True, exist_ok=True)
        os.environ["FOLKWAYS_CACHE"] = str(scratch / "cache")
        for name in arguments.benchmarks:
            benchmarks[name](Bench(arguments.binary, arguments.material, scratch))


if __name__ == "__main__":
    main()
