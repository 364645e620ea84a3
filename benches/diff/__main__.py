"""Benchmarks of `folkways diff`, each printed as a Markdown table.

    pip install onnxruntime 'tokenizers<1' huggingface_hub scikit-learn
    python -m benches.diff MATERIAL planted noise
    python -m benches.diff MATERIAL scale --size 170000 --judge local

MATERIAL is a folder with the test sets in data/ and baseline.py and corpus.py in tools/.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from benches.diff import noise, quality, scale, statements
from benches.harness import Bench


def main() -> None:
    benchmarks: dict[str, Callable[[Bench], None]] = {
        "planted": lambda bench: quality.planted(bench, statements.held_out(bench), arguments.seeds),
        "development": lambda bench: quality.planted(bench, statements.development(), arguments.seeds),
        "consolidated": lambda bench: quality.consolidated(bench, statements.held_out(bench)),
        "noise": noise.simulate,
        "scale": lambda bench: scale.scale(bench, arguments.size, arguments.judge),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("material", type=Path)
    parser.add_argument("benchmarks", nargs="+", choices=benchmarks)
    parser.add_argument("--binary", type=Path, default=Path("target/release/folkways"))
    parser.add_argument("--seeds", type=int, default=1, help="how many ways the changes are planted")
    parser.add_argument("--size", type=int, default=170_000, help="claims in each dataset, for scale")
    parser.add_argument("--judge", choices=["local", "none"], default="local", help="for scale")
    arguments = parser.parse_args()
    for name in arguments.benchmarks:
        with tempfile.TemporaryDirectory() as scratch:
            benchmarks[name](Bench(arguments.binary, arguments.material, Path(scratch)))


if __name__ == "__main__":
    main()
