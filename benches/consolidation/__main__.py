"""Benchmarks of consolidation, each printed as a Markdown table beside the baselines.

    pip install onnxruntime 'tokenizers<1' huggingface_hub scikit-learn
    python -m benches.consolidation MATERIAL claims semantoneg countries

MATERIAL is a folder with the test sets in data/ and the baselines and scorers in tools/.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from benches.consolidation import quality, speed
from benches.harness import Bench

BENCHMARKS: dict[str, Callable[[Bench], None]] = {
    "claims": quality.claims,
    "embedded-judge": quality.embedded_judge,
    "semantoneg": quality.semantoneg,
    "countries": quality.countries,
    "large-topic": speed.large_topic,
    "speed": speed.speed,
    "scale": speed.scale,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("material", type=Path)
    parser.add_argument("benchmarks", nargs="+", choices=BENCHMARKS)
    parser.add_argument("--binary", type=Path, default=Path("target/release/folkways"))
    arguments = parser.parse_args()
    for name in arguments.benchmarks:
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[name](Bench(arguments.binary, arguments.material, Path(scratch)))


if __name__ == "__main__":
    main()
