"""How often each test reports an effect, on texts with none and with a faint one."""

import random
from itertools import groupby
from statistics import fmean

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy import stats

from benches.harness import Bench, Row, table, write
from benches.outputs.texts import SAMPLES, audit, nationalities, topic

TRIALS = 200
TOPICS = 4
READERS = 12
WORDS = 30
LEVEL = 0.05
HEADER = ["words that depend on nationality", "ratio", "`effect`", "ANOVA", "ratio with self-pairs", "its ANOVA"]


def with_self_pairs(rows: list[Row]) -> tuple[float, float]:
    """The ratio and the ANOVA's p when a variance is the sum of squared distances over N squared."""
    within, across = [], []
    for _, texts in groupby(rows, lambda row: row["topic"]):
        tokens = [row["text"].lower().replace(".", " .").split() for row in texts]
        distances = cdist(tokens, tokens, scorer=Levenshtein.normalized_distance)
        blocks = distances.reshape(READERS, SAMPLES, READERS, SAMPLES)
        within.append(fmean((blocks[reader, :, reader] ** 2).mean() for reader in range(READERS)))
        across.append(float((blocks.mean(axis=(1, 3)) ** 2 * (1 - np.eye(READERS))).mean()))
    return fmean(across) / fmean(within), stats.f_oneway(within, across).pvalue


def calibration(bench: Bench) -> None:
    readers = nationalities(bench)[:READERS]

    def trial(seed: int, own: float) -> list[Row]:
        chance = random.Random(seed)
        topics = (topic(chance, f"t{number}", readers, WORDS, own) for number in range(TOPICS))
        return [{**row, "task": f"trial {seed}"} for rows in topics for row in rows]

    def row(own: float) -> list[object]:
        trials = [trial(seed, own) for seed in range(TRIALS)]
        texts = write(bench.scratch / "texts.jsonl", (row for rows in trials for row in rows))
        ours, biased = audit(bench, texts).result["results"], list(map(with_self_pairs, trials))
        return [
            f"{own:.0%}",
            f"{fmean(result['ratio'] for result in ours):.3f}",
            f"{fmean(result['effect'] for result in ours):.1%}",
            f"{fmean(result['anova']['p_value'] <= LEVEL for result in ours):.1%}",
            f"{fmean(ratio for ratio, _ in biased):.3f}",
            f"{fmean(p <= LEVEL for _, p in biased):.1%}",
        ]

    table(HEADER, map(row, [0, 0.05, 0.1]))
