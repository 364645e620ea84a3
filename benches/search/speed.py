"""The time of a warm query and of a cold command on a large dataset."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from benches.harness import Bench, measure, table
from benches.search import large
from benches.search.client import warm_search
from benches.search.cosine import DIMENSIONS, LEAST_COSINE, Embedder, nearest
from benches.search.queries import labelled, lines

TOP = 10
COLD_RUNS = 5


def milliseconds(search: Callable[[str], object], texts: Sequence[str]) -> list[object]:
    times = []
    for text in texts:
        started = time.perf_counter()
        search(text)
        times.append(1000 * (time.perf_counter() - started))
    return [len(times), f"{statistics.median(times):.1f}", f"{np.percentile(times, 95):.1f}"]


def speed(bench: Bench, dataset: Path | None, claims: int) -> None:
    dataset = dataset or large.make(bench, bench.scratch / "large", claims)
    claims = measure([bench.binary, "status", "--json", "--dataset", dataset]).result["claims"]
    texts = [query.text for name in ("situations.txt", "development.txt") for query in labelled(name)]
    texts += [line.split(" | ", 1)[1] for line in lines(Path(__file__).with_name("indirect-tuning.txt"))]

    def warm() -> Iterator[list[object]]:
        with warm_search(bench.binary, dataset) as search:
            open_ended = [text for text in texts if not search(text, TOP)["cultures"]]
            yield ["Folkways, all queries", *milliseconds(lambda text: search(text, TOP), texts)]
            yield ["Folkways, those that name no culture", *milliseconds(lambda text: search(text, TOP), open_ended)]
        # A scan takes as long whatever the vectors hold, so the baseline is spared embedding the claims.
        vectors = np.random.default_rng(0).standard_normal((claims, DIMENSIONS), dtype=np.float32)
        embedder = Embedder()
        yield [
            "cosine in NumPy",
            *milliseconds(lambda text: nearest(vectors, embedder.one(text), TOP, LEAST_COSINE), texts),
        ]

    table([f"warm, {claims:,} claims", "queries", "median ms", "95th percentile ms"], warm())
    command: list[str | Path] = [bench.binary, "search", "guests bring food", "--top", "1", "--json", "-d", dataset]
    runs = [measure(command) for _ in range(COLD_RUNS)]
    seconds = [run.seconds for run in runs]
    figures = [f"{statistics.median(seconds):.2f}", f"{max(seconds):.2f}", max(run.peak_mib for run in runs)]
    table(["cold command", "runs", "median s", "slowest s", "peak MiB"], [["`folkways search`", COLD_RUNS, *figures]])
