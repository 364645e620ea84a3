"""Labelled statements, and pairs of datasets with changes planted in them."""

import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benches.harness import Bench, Row, read

Kind = Literal["unchanged", "reworded", "dropped", "added", "contradicted"]

FIT = Path(__file__).parent.parent / "fit"
# The odds of each change for a claim that is not contradicted. One with a single wording cannot be reworded.
ODDS: dict[Kind, int] = {"unchanged": 2, "reworded": 4, "dropped": 1, "added": 1}
# Of two opposite claims: the share where one replaces the other, and where both datasets hold both.
REPLACED, DISPUTED = 0.7, 0.15


@dataclass(frozen=True)
class Plant:
    """One claim's rows in each dataset, and the right label for it."""

    kind: Kind
    old: list[Row]
    new: list[Row]


def held_out(bench: Bench) -> list[Row]:
    return read(bench.data("claims-dev.jsonl"))


def development() -> list[Row]:
    """The statements that the judges are fitted on."""
    lines = [line for line in (FIT / "crawl.txt").read_text("utf-8").splitlines() if line and not line.startswith("//")]
    rows: list[Row] = []
    for claim, line in enumerate(lines):
        if line.startswith("# "):
            culture = line[2:]
            continue
        labels = {"gold_culture": culture, "gold_claim": claim, "opposes": [claim - 1] if line[0] == "!" else []}
        for wording in line.removeprefix("! ").split(" | "):
            concept, text = wording.split(": ", 1)
            rows.append({"concept": concept, "culture": culture, "assertion": text, **labels})
    return rows


def plant(rows: list[Row], seed: int, most_wordings: int) -> list[Plant]:
    """A reworded claim shares no wording with its old self."""
    chance = random.Random(seed)
    claims: dict[object, list[Row]] = defaultdict(list)
    for row in chance.sample(rows, len(rows)):
        claims[row["gold_claim"]].append(row)

    def changed(wordings: list[Row], kinds: list[Kind]) -> Plant:
        kinds = [kind for kind in kinds if kind != "reworded" or len(wordings) > 1]
        kind = chance.choices(kinds, [ODDS[kind] for kind in kinds])[0]
        old, new = (wordings[::2], wordings[1::2]) if kind == "reworded" else (wordings, wordings)
        return Plant(
            kind, [] if kind == "added" else old[:most_wordings], [] if kind == "dropped" else new[:most_wordings]
        )

    plants = []
    for claim in list(claims):
        opposites = [other for other in claims[claim][0]["opposes"] if other in claims] if claim in claims else []
        if opposites:
            first, second = chance.sample([claims.pop(claim), claims.pop(opposites[0])], 2)
            lot = chance.random()
            if lot < REPLACED:
                plants.append(Plant("contradicted", first[:most_wordings], second[:most_wordings]))
            elif lot < REPLACED + DISPUTED:
                plants += [changed(wordings, ["unchanged", "reworded"]) for wordings in (first, second)]
            else:
                plants.append(changed(first, list(ODDS)))
    return plants + [changed(wordings, list(ODDS)) for wordings in claims.values()]
