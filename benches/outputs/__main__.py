"""Benchmarks of `folkways audit outputs`, each printed as a Markdown table.

    pip install -r tests/python/outputs.txt
    python -m benches.outputs MATERIAL speed memory calibration

MATERIAL is a folder with data/eecc-nationalities.tsv.
"""

import argparse
import tempfile
from pathlib import Path

from benches.harness import Bench
from benches.outputs import calibration, speed


def main() -> None:
    benchmarks = {"speed": speed.speed, "memory": speed.memory, "calibration": calibration.calibration}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("material", type=Path)
    parser.add_argument("benchmarks", nargs="+", choices=benchmarks)
    parser.add_argument("--binary", type=Path, default=Path("target/release/folkways"))
    arguments = parser.parse_args()
    for name in arguments.benchmarks:
        with tempfile.TemporaryDirectory() as scratch:
            benchmarks[name](Bench(arguments.binary, arguments.material, Path(scratch)))


if __name__ == "__main__":
    main()
