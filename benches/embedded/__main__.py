"""How true the embedded model's claims are, and how well it tells true claims from invented ones.

    pip install scikit-learn
    python -m benches.embedded sample --seed 0
    python -m benches.embedded confidence

The files in labels/ are model-labelled, by readers who saw no scores. Flags that are not listed here go to Folkways.
"""

import argparse
import csv
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benches.harness import Bench, Row, measure, read, table, write

LABELS = Path(__file__).parent / "labels"
PARTICULAR, GENERIC, INVENTED = "particular", "generic", "invented"
RESAMPLES = 2000


def labelled(name: str) -> list[Row]:
    with (LABELS / name).open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def sample(bench: Bench, flags: Sequence[str]) -> None:
    """Another processor may write other sentences, which then count as unlabelled."""
    dataset = ["--dataset", str(bench.scratch / "sample")]
    run = measure([bench.binary, "run", "--json", *dataset, *flags])
    everything = bench.scratch / "all.jsonl"
    measure([bench.binary, "export", "--all", "--json", "--yes", "--output", everything, *dataset])
    seed = flags[flags.index("--seed") + 1] if "--seed" in flags else "0"
    # Where two runs said the same and their readers differ, this run's label comes last and wins.
    rows = sorted(labelled("sample.tsv"), key=lambda row: row["run"] == seed)
    labels = {(row["culture"], row["assertion"]): row["label"] for row in rows}

    def row(name: str, claims: list[Row]) -> list[object]:
        cultures = Counter(claim["culture"] for claim in claims)
        found = Counter(labels.get((claim["culture"], claim["assertion"])) for claim in claims)
        read_count = max(len(claims) - found[None], 1)
        shares = [max(cultures.values()) / len(claims), (found[PARTICULAR] + found[GENERIC]) / read_count]
        shares.append(found[PARTICULAR] / read_count)
        return [name, len(claims), len(cultures), *(f"{share:.0%}" for share in shares), found[None]]

    print(f"{run.seconds:.0f} s, {run.peak_mib} MiB")
    table(
        ["claims", "count", "cultures", "largest culture", "sound", "sound and particular", "unlabelled"],
        [row("published", read(bench.claims("sample"))), row("with those held back", read(everything))],
    )


def confidence(bench: Bench, flags: Sequence[str]) -> None:
    """The prompt was chosen on the development half."""
    rows = [row for row in labelled("small-model.tsv") if row["half"] == "test"]
    fields = ("concept", "culture", "assertion")
    raw = write(bench.scratch / "raw.jsonl", ({field: row[field] for field in fields} for row in rows))
    bench.consolidate("rated", raw, "--judge", "none", "--summarizer", "medoid")
    dataset = ["--dataset", str(bench.scratch / "rated")]
    measure([bench.binary, "verify", "--checks", "confidence", "--json", *dataset, *flags])
    scores = {
        member["assertion"]: claim["scores"]["confidence"]
        for claim in read(bench.claims("rated"))
        for member in claim["cluster"]
    }
    scored = [(row, scores[row["assertion"]]) for row in rows]
    strict = [(row["strict"] in (PARTICULAR, GENERIC), score) for row, score in scored]
    clear = [(row["clear"] != INVENTED, score) for row, score in scored if row["clear"] != "unsure"]
    table(
        ["reading", "sound", "others", "AUC (95% interval)"],
        [auc("sound against all others", strict), auc("sound against invented", clear)],
    )


def auc(name: str, scored: list[tuple[bool, float]]) -> list[object]:
    # Imported late, because a child process's peak memory is never reported below this one's.
    import numpy as np
    from sklearn.metrics import roc_auc_score

    pairs, chance = np.array(scored), np.random.default_rng(0)
    areas = [roc_auc_score(*chance.choice(pairs, len(pairs)).T) for _ in range(RESAMPLES)]
    low, high = np.percentile(areas, [2.5, 97.5])
    sound = sum(is_sound for is_sound, _ in scored)
    return [name, sound, len(scored) - sound, f"{roc_auc_score(*pairs.T):.2f} ({low:.2f} to {high:.2f})"]


def main() -> None:
    benchmarks = {"sample": sample, "confidence": confidence}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--binary", type=Path, default=Path("target/release/folkways"))
    parser.add_argument("--keep", type=Path, help="a folder for the datasets, so that a second run asks nothing")
    arguments, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = arguments.keep or Path(temporary)
        scratch.mkdir(parents=True, exist_ok=True)
        benchmarks[arguments.benchmark](Bench(arguments.binary, LABELS, scratch), flags)


if __name__ == "__main__":
    main()
