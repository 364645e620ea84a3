"""The Python package beside the command, on synthetic claims. Run it where the package and pandas are installed.

python -m benches.package MATERIAL
"""

import argparse
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas

import folkways
from benches.harness import read, table

SEARCHES = 1000


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("material", type=Path)
    parser.add_argument("--claims", type=int, default=170_000)
    parser.add_argument("--commands", type=int, default=SEARCHES, help="with fewer, their time is scaled up")
    parser.add_argument("--binary", type=Path, default=Path("target/release/folkways"))
    arguments = parser.parse_args()
    bank, chance = read(arguments.material / "data" / "culturebank.jsonl"), random.Random(0)
    rows = [{**row, "concept": max(row["assertion"].split(), key=len)} for row in bank if row["assertion"].strip()]
    with tempfile.TemporaryDirectory() as scratch:
        large, small = folkways.Dataset(Path(scratch, "large")), folkways.Dataset(Path(scratch, "small"))
        drawn = enumerate(chance.choices(rows, k=arguments.claims))
        large.add({**row, "assertion": f"{row['assertion']} ({at})", "cluster": []} for at, row in drawn)
        frame = sorted(seconds(lambda: large.claims().to_pandas()) for _ in range(3))[1]
        lines = seconds(lambda: pandas.read_json(large.folder / "assertions.jsonl", lines=True))

        small.add({**row, "cluster": []} for row in chance.sample(rows, 2000))
        texts = [f"{row['concept']} in {row['culture']}: {row['assertion']}" for row in chance.sample(rows, SEARCHES)]
        command = [arguments.binary, "search", "--json", "--dataset", small.folder, "--"]

        def commands(count: int) -> None:
            for text in texts[:count]:
                subprocess.run([*command, text], capture_output=True, check=True)

        commands(1)
        call = seconds(lambda: small.search(texts))
        each = seconds(lambda: commands(arguments.commands)) / arguments.commands
    table(
        ["what", "seconds", "baseline", "its seconds"],
        [
            [f"{arguments.claims:,} claims to pandas", f"{frame:.2f}", "`read_json` of the claims", f"{lines:.2f}"],
            [f"{SEARCHES:,} searches of 2,000 claims", f"{call:.1f}", "a command each", f"{each * SEARCHES:.0f}"],
        ],
    )


if __name__ == "__main__":
    main()
