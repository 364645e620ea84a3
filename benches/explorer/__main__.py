"""Benchmarks of `folkways serve`, each printed as a Markdown table.

    python -m benches.explorer MATERIAL pages crowd

MATERIAL is a folder with the test sets in data/ and corpus.py in tools/. Without --dataset, one is made and indexed.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from benches.explorer import crowd, pages
from benches.explorer.server import serving
from benches.harness import Bench
from benches.search import large


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("material", type=Path)
    parser.add_argument("benchmarks", nargs="+", choices=["pages", "crowd"])
    parser.add_argument("--binary", type=Path, default=Path("target/release/folkways"))
    parser.add_argument("--dataset", type=Path, help="a dataset to copy, which is left as it is")
    parser.add_argument("--claims", type=int, default=large.CLAIMS, help="the size of the dataset to make")
    parser.add_argument("--repeats", type=int, default=30, help="how often each page is asked for")
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench, dataset = Bench(arguments.binary, arguments.material, Path(scratch)), Path(scratch) / "dataset"
        if arguments.dataset:
            shutil.copytree(arguments.dataset, dataset)
        else:
            large.make(bench, dataset, arguments.claims)
        # A search completes the index, which would otherwise be built while pages are timed.
        subprocess.run([bench.binary, "search", "tea", "--dataset", dataset], stdout=subprocess.DEVNULL, check=True)
        if "pages" in arguments.benchmarks:
            with serving(bench, dataset) as server:
                pages.run(server, arguments.repeats)
        if "crowd" in arguments.benchmarks:
            crowd.run(bench, dataset, arguments.clients, arguments.seconds)


if __name__ == "__main__":
    main()
