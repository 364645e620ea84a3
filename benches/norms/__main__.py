"""Three-way grounding accuracy of `folkways norms check`, as a Markdown table beside the majority guess.

    pip install scipy
    python -m benches.norms MATERIAL --size 600 --model gpt-6-luna

MATERIAL is a folder with normgenesis.jsonl in data/.
Flags that are not listed here, such as --model and --base-url, go to `folkways norms check`.
"""

import argparse
import tempfile
from pathlib import Path

from benches.harness import Bench, read
from benches.norms.cases import cases
from benches.norms.grounding import report


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("material", type=Path)
    parser.add_argument("--binary", type=Path, default=Path("target/release/folkways"))
    parser.add_argument("--size", type=int, help="cases, even over languages and labels [default: all]")
    parser.add_argument("--turns", type=int, help="take only dialogues of at most this many lines, for a slow model")
    parser.add_argument("--keep", type=Path, help="a folder for the dataset, so that a second run buys nothing")
    arguments, model_flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = arguments.keep or Path(temporary)
        scratch.mkdir(parents=True, exist_ok=True)
        bench = Bench(arguments.binary, arguments.material, scratch)
        report(bench, cases(read(bench.data("normgenesis.jsonl")), arguments.turns)[: arguments.size], model_flags)


if __name__ == "__main__":
    main()
