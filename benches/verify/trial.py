"""One benchmark's settings, and making and verifying its dataset."""

import json
import random
import subprocess
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from benches.harness import Bench, Row, Run, measure, read, write
from benches.verify.statements import Half, Statement

Item = TypeVar("Item")
DATASET = "verified"


@dataclass(frozen=True)
class Trial:
    bench: Bench
    size: int | None
    half: Half
    model_flags: Sequence[str]

    def sample(self, items: Sequence[Item]) -> list[Item]:
        """A smaller sample is part of a larger one."""
        return random.Random(0).sample(items, len(items))[: self.size]

    def make(self, statements: Iterable[Statement], dataset: str = DATASET) -> None:
        """Statements that share a concept and a culture get numbers in the concept, so that none are merged."""
        seen: Counter[tuple[str, str]] = Counter()

        def row(statement: Statement) -> Row:
            seen[statement.concept, statement.culture] += 1
            number = seen[statement.concept, statement.culture]
            concept = statement.concept if number == 1 else f"{statement.concept} {number}"
            return {"concept": concept, "culture": statement.culture, "assertion": statement.text}

        raw = write(self.bench.scratch / "raw.jsonl", map(row, dict.fromkeys(statements)))
        self.bench.consolidate(dataset, raw, "--judge", "none", "--summarizer", "medoid")

    def command(self, dataset: str, *flags: str) -> list[str]:
        return [str(self.bench.binary), "verify", *flags, "--json", "--dataset", str(self.bench.scratch / dataset)]

    def verify(self, *flags: str, dataset: str = DATASET) -> Run:
        return measure(self.command(dataset, *flags))

    def scores(self) -> dict[str, Row]:
        return {text: claim.get("scores", {}) for claim in read(self.bench.claims(DATASET)) for text in texts(claim)}

    def flagged(self, dataset: str = DATASET) -> set[str]:
        listed = subprocess.run(self.command(dataset, "flagged"), capture_output=True, check=True).stdout
        return {text for line in listed.splitlines() for text in texts(json.loads(line))}


def texts(claim: Row) -> list[str]:
    return [member["assertion"] for member in claim["cluster"]]
