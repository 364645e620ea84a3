"""What a crawl costs, and how well it can be steered.

    pip install tokenizers huggingface_hub
    python -m benches.crawl MATERIAL cost                            a stand-in
    python -m benches.crawl MATERIAL theme prompts strategy recall   the embedded model

MATERIAL is a folder with culturebank.jsonl and blend.jsonl in data/.
"""

import argparse
import tempfile
from pathlib import Path

from benches.crawl import cost, real
from benches.harness import Bench


def main() -> None:
    benchmarks = {
        "cost": cost.cost,
        "theme": real.theme,
        "prompts": real.prompts,
        "strategy": real.strategy,
        "recall": real.recall,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("material", type=Path)
    parser.add_argument("benchmarks", nargs="+", choices=benchmarks)
    parser.add_argument("--binary", type=Path, default=Path("target/release/folkways"))
    parser.add_argument("--keep", type=Path, help="a folder for the datasets, so that a second run asks nothing")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = arguments.keep or Path(temporary)
        scratch.mkdir(parents=True, exist_ok=True)
        for name in arguments.benchmarks:
            benchmarks[name](Bench(arguments.binary, arguments.material, scratch))


if __name__ == "__main__":
    main()
