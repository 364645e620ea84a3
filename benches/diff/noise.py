"""Checks the estimate of noise on crawls of a stand-in model, whose true churn is known by running it again."""

import json
import random
from collections import Counter
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from statistics import mean

from benches.consolidation.judge_stand_in import StandIn
from benches.diff.datasets import diff
from benches.harness import Bench, measure, table

CONCEPTS = 60
CLAIMS_A_REPLY = 5
SEEDS = 5
CRAWLS = [("fixed", 2), ("fixed", 5), ("adaptive", 5)]
REPLACED = [0.1, 0.3]


class Model(StandIn):
    """Knows 10 to 300 claims on each concept, and says the first ones most often, by Zipf's law.

    Each claim has a culture of its own, so that matching is exact and only the statistics are measured.
    """

    def __init__(self, seed: int, replaced: float) -> None:
        super().__init__(lambda _: [])
        self.seed, self.replaced = seed, replaced
        self.asked: Counter[str] = Counter()

    def answer(self, question: str) -> bytes:
        concept = question.rsplit(": ", 1)[1].strip()
        self.asked[concept] += 1
        chance = random.Random(f"{self.seed} {concept} {self.asked[concept]}")
        known = range(1, random.Random(concept).choice([10, 30, 100, 300]) + 1)
        ranks: set[int] = set()
        while len(ranks) < CLAIMS_A_REPLY:
            ranks.update(chance.choices(known, [1 / rank for rank in known]))
        rows = []
        for rank in sorted(ranks):
            is_other = random.Random(f"{concept} {rank}").random() < self.replaced
            culture = f"Clan {concept.split()[1]}x{rank + 1000 * is_other}"
            rows.append({"concept": concept, "culture": culture, "assertion": f"Families share {concept} at home."})
        content = json.dumps({"assertions": rows})
        return json.dumps({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}).encode()


def simulate(bench: Bench) -> None:
    concepts = bench.scratch / "concepts.txt"
    concepts.write_text("".join(f"dish {at}\n" for at in range(CONCEPTS)))

    def crawl(strategy: str, samples: int, seed: int, replaced: float) -> Path:
        folder = bench.scratch / f"{strategy}-{samples}-{seed}"
        how = f"--rounds 1 --strategy {strategy} --samples {samples} --judge none --summarizer medoid --json".split()
        measure([bench.binary, "run", "--concepts", concepts, "--dataset", folder, *how, *Model(seed, replaced).flags])
        return folder

    def beyond(pairs: list[tuple[Path, Path]]) -> str:
        verdicts = [diff(bench, old, new).result["noise"]["verdict"] for old, new in pairs]
        return f"{verdicts.count('beyond')} of {len(verdicts)}"

    def rows() -> Iterator[list[str]]:
        for strategy, samples in CRAWLS:
            runs = [crawl(strategy, samples, seed, 0) for seed in range(SEEDS)]
            others = [crawl(strategy, samples, SEEDS + at, replaced) for at, replaced in enumerate(REPLACED)]
            same = [diff(bench, old, new).result for old, new in permutations(runs, 2)]
            shares = [
                mean(result["noise"]["rerun"]["share"] for result in same),
                mean(result["counts"]["dropped"] / result["old"]["claims"] for result in same),
                mean(result["noise"]["lost"]["same_model"] for result in same),
                mean(result["noise"]["lost"]["observed"] for result in same),
            ]
            alarms = sum(result["noise"]["verdict"] == "beyond" for result in same)
            found = (beyond([(old, other) for old in runs]) for other in others)
            yield [f"{strategy}, {samples} samples", *(f"{x:.1%}" for x in shares), f"{alarms} of {len(same)}", *found]

    header = ["crawl", "rerun: estimated", "dropped", "halves: same model", "observed", "beyond: same model"]
    table([*header, *(f"{replaced:.0%} replaced" for replaced in REPLACED)], rows())
