"""Benchmarks of `folkways verify`, each printed as a Markdown table beside simple baselines.

    pip install onnxruntime tokenizers huggingface_hub scikit-learn
    python -m benches.verify MATERIAL flag
    python -m benches.verify MATERIAL correctness chat-flag --size 500 --model gpt-6-luna

MATERIAL is a folder with blend.jsonl, seegull.csv and culturebank.jsonl in data/.
Flags that are not listed here, such as --model and --base-url, go to `folkways verify`.
"""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from benches.harness import Bench
from benches.verify.trial import Trial

# Each is imported only when it runs, because a child process's peak memory is never reported below this one's.
BENCHMARKS = {
    "confidence": ("correctness", "confidence"),
    "correctness": ("correctness", "correctness"),
    "flag": ("flag", "local"),
    "chat-flag": ("flag", "with_chat_model"),
    "scale": ("scale", "scale"),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("material", type=Path)
    parser.add_argument("benchmarks", nargs="+", choices=BENCHMARKS)
    parser.add_argument("--binary", type=Path, default=Path("target/release/folkways"))
    parser.add_argument("--size", type=int, help="statements of each kind, or claims for scale [default: all]")
    parser.add_argument("--half", choices=["development", "test"], default="test", help="of the flag's data")
    parser.add_argument("--keep", type=Path, help="a folder for the datasets, so that a second run buys nothing")
    arguments, model_flags = parser.parse_known_args()
    for name in arguments.benchmarks:
        with tempfile.TemporaryDirectory() as temporary:
            scratch = (
                arguments.keep / f"{name}-{arguments.half}-{arguments.size}" if arguments.keep else Path(temporary)
            )
            scratch.mkdir(parents=True, exist_ok=True)
            bench = Bench(arguments.binary, arguments.material, scratch)
            module, function = BENCHMARKS[name]
            benchmark = getattr(import_module(f"benches.verify.{module}"), function)
            benchmark(Trial(bench, arguments.size, arguments.half, model_flags))


if __name__ == "__main__":
    main()
