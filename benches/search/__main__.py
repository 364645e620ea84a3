"""Benchmarks of search, each printed as a Markdown table beside plain cosine search.

    pip install onnxruntime 'tokenizers<1' huggingface_hub
    python -m benches.search MATERIAL situations

MATERIAL is a folder with the test sets in data/ and corpus.py in tools/. Wrong answers are listed on standard error.
"""

import argparse
import tempfile
from pathlib import Path

from benches.harness import Bench
from benches.search import indirect, large, quality, speed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("material", type=Path)
    parser.add_argument("benchmark", choices=["indirect", "situations", "development", "speed"])
    parser.add_argument("--binary", type=Path, default=Path("target/release/folkways"))
    parser.add_argument("--dataset", type=Path, help="the benchmark's dataset, if it has been made already")
    parser.add_argument("--claims", type=int, default=large.CLAIMS, help="the size of the dataset that speed makes")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.binary, arguments.material, Path(scratch))
        if arguments.benchmark == "speed":
            speed.speed(bench, arguments.dataset, arguments.claims)
        elif arguments.benchmark == "indirect":
            indirect.indirect(bench, arguments.dataset)
        elif arguments.benchmark == "situations":
            quality.situations(bench, arguments.dataset)
        else:
            quality.development(bench, arguments.dataset)


if __name__ == "__main__":
    main()
