"""Times the import of a consolidated file and each export, beside a plain Python program that loads and rewrites it."""

import argparse
import random
import string
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benches.harness import Row, Run, measure, table, write

MEMBERS = [1, 1, 1, 1, 2, 2, 3, 4, 6, 12]
OUTPUTS = {"jsonl": "a.jsonl", "csv": "a.csv", "parquet": "a.parquet", "turtle": "a.ttl", "hub": "hub", "chat": "chat"}
BASELINE = """
import json, sys
rows = [json.loads(line) for line in open(sys.argv[1])]
open(sys.argv[2], "w").writelines(json.dumps(row) + "\\n" for row in rows)
print(json.dumps({"rows": len(rows)}))
"""


def records(count: int) -> Iterator[Row]:
    """Made-up claims in MANGO's format, with about its numbers of concepts, cultures and members for each claim."""
    draw = random.Random(0)
    words = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(3, 9))) for _ in range(40_000)]
    for number in range(count):
        names = {"concept": draw.choice(words[: count // 6 + 1]), "culture": draw.choice(words[: count // 15 + 1])}
        said = [
            {**names, "id": f"{number}_{at}", "assertion": " ".join(draw.choices(words, k=14)) + ".", "freq": 1}
            for at in range(draw.choice(MEMBERS) + 1)
        ]
        conflicts = [f"{number + 1}_0"] if number % 20 == 0 and number + 1 < count else []
        yield {**said[0], "freq": len(said) - 1, "conflicts": conflicts, "cluster": said[1:]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/folkways"))
    parser.add_argument("--claims", type=int, default=170_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        file = write(scratch / "claims.jsonl", records(options.claims))
        common = ["--json", "--dataset", str(scratch / "dataset")]
        runs: dict[str, Run] = {"import": measure([options.binary, "import", file, *common])}
        for name, output in OUTPUTS.items():
            command = [options.binary, "export", "--format", name, "--output", scratch / output, *common]
            runs[f"export {name}"] = measure(command)
        runs["Python: load and rewrite"] = measure([sys.executable, "-c", BASELINE, file, scratch / "copy.jsonl"])
    table(
        ["step", "claims", "seconds", "peak MiB"],
        (
            [name, run.result.get("claims", run.result["rows"]), f"{run.seconds:.1f}", run.peak_mib]
            for name, run in runs.items()
        ),
    )


main()
