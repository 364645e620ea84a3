"""Makes a large dataset for benchmarks of speed.

    python -m benches.search.large MATERIAL outputs/large --claims 170000

Its sentences are CultureBank's with words dropped, and are paired with concepts at random, so it says nothing about
quality. A second run gives the same claims.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benches.harness import Bench, Row, measure, write

CLAIMS = 170_000
# A run of rewordings in the corpus has 3.3 rows on average.
ROWS_A_CLAIM = 4


def claims(bench: Bench, count: int) -> Iterator[Row]:
    """Claims in MANGO's published format. Each run of rewordings in the corpus is one cluster."""
    command = [sys.executable, str(bench.material / "tools" / "corpus.py"), str(ROWS_A_CLAIM * count + 100)]
    rows = map(json.loads, subprocess.run(command, capture_output=True, check=True).stdout.splitlines())
    seen: set[tuple[str, str, str]] = set()

    def clusters() -> Iterator[Row]:
        for (concept, culture), run in groupby(rows, lambda row: (row["concept"], row["culture"])):
            sentences = [
                text for text in dict.fromkeys(row["assertion"] for row in run) if (concept, culture, text) not in seen
            ]
            seen.update((concept, culture, text) for text in sentences)
            members = [{"concept": concept, "culture": culture, "assertion": text, "freq": 1} for text in sentences]
            if members:
                yield {**members[0], "freq": len(members), "cluster": members}

    return islice(clusters(), count)


def make(bench: Bench, dataset: Path, count: int = CLAIMS) -> Path:
    """Imports `count` claims into `dataset`. It does not build the search index."""
    file = write(bench.scratch / "large.jsonl", claims(bench, count))
    measure([bench.binary, "import", file, "--json", "--dataset", dataset])
    return dataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("material", type=Path)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--claims", type=int, default=CLAIMS)
    parser.add_argument("--binary", type=Path, default=Path("target/release/folkways"))
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        make(Bench(arguments.binary, arguments.material, Path(scratch)), arguments.dataset, arguments.claims)


if __name__ == "__main__":
    main()
