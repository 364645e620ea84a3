"""How many planted changes get the right label, for each judge and for plain cosine."""

import runpy
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from benches.diff.datasets import dataset, diff, record
from benches.diff.statements import Plant, plant
from benches.harness import Bench, Row, read, table, write

HEADER = [
    "claims",
    "judge",
    "labelled rightly",
    "of the changed",
    "rewordings found",
    "contradictions found",
    "contradictions right",
    "readings a changed claim",
]
SHAPES = {"one wording": 1, "clusters": 5}
THRESHOLDS = [step / 20 for step in range(6, 20)]

# A plant's label, and the plants whose new claims it was matched with.
Label = tuple[str, set[int]]


@dataclass
class Score:
    """A kept or a contradicted claim is right only if it is matched with the right new claim."""

    planted: Counter[str] = field(default_factory=Counter)
    right: Counter[str] = field(default_factory=Counter)
    called_contradicted: int = 0
    readings: int = 0
    changed_claims: int = 0

    def add(self, plants: list[Plant], labels: list[Label], readings: int = 0) -> None:
        self.readings += readings
        for at, (truth, (label, partners)) in enumerate(zip(plants, labels, strict=True)):
            wanted = "kept" if truth.kind in ("unchanged", "reworded") else truth.kind
            self.planted[truth.kind] += 1
            self.right[truth.kind] += label == wanted and (at in partners or not (truth.old and truth.new))
            self.called_contradicted += label == "contradicted"
            self.changed_claims += 0 if truth.kind == "unchanged" else bool(truth.old) + bool(truth.new)

    def row(self) -> list[str]:
        right, planted = self.right, self.planted
        shares = [
            (right.total(), planted.total()),
            (right.total() - right["unchanged"], planted.total() - planted["unchanged"]),
            (right["reworded"], planted["reworded"]),
            (right["contradicted"], planted["contradicted"]),
            (right["contradicted"], self.called_contradicted),
        ]
        shown = [f"{part / whole:.1%}" if whole else "–" for part, whole in shares]
        return [*shown, f"{self.readings / self.changed_claims:.1f}"]


def labels_of(bench: Bench, plants: list[Plant], old: str, new: str, result: Row) -> list[Label]:
    """Reads each plant's label off the claim that holds its first row."""

    def key(row: Row) -> tuple[str, ...]:
        return row["concept"], row["culture"], row["assertion"]

    def holders(name: str) -> Callable[[Row], str]:
        ids = {key(member): claim["id"] for claim in read(bench.claims(name)) for member in claim["cluster"]}
        return lambda row: ids[key(row)]

    old_id, new_id = holders(old), holders(new)
    of_old = {change["old"]["id"]: change for change in result["changes"] if change["old"]}
    added = {change["new"][0]["id"] for change in result["changes"] if not change["old"]}

    def label(at: int, truth: Plant) -> Label:
        if not truth.old:
            return "added" if new_id(truth.new[0]) in added else "matched", set()
        change = of_old.get(old_id(truth.old[0]))
        if change is None:
            return "kept", {at}
        ids = {claim["id"] for claim in change["new"]}
        partners = {other for other, each in enumerate(plants) if any(new_id(row) in ids for row in each.new)}
        return "kept" if change["kind"] in ("reworded", "split") else change["kind"], partners

    return [label(at, truth) for at, truth in enumerate(plants)]


def by_cosine(plants: list[Plant], cosine: Callable[[Row, Row], float], threshold: float) -> list[Label]:
    """Keeps each old claim as the nearest new one of its true culture, if that is near enough."""
    nearest: dict[int, int] = {}
    for at, truth in enumerate(plants):
        near = [
            (cosine(old, new), other)
            for old in truth.old[:1]
            for other, each in enumerate(plants)
            for new in each.new[:1]
            if old["gold_culture"] == new["gold_culture"]
        ]
        if near and max(near)[0] >= threshold:
            nearest[at] = max(near)[1]

    def label(at: int, truth: Plant) -> Label:
        if not truth.old:
            return "matched" if at in nearest.values() else "added", set()
        return ("kept", {nearest[at]}) if at in nearest else ("dropped", set())

    return [label(at, truth) for at, truth in enumerate(plants)]


def cosines(bench: Bench, rows: list[Row]) -> Callable[[Row, Row], float]:
    def text(row: Row) -> str:
        return f"{row['concept']}: {row['assertion']}"

    vectors = runpy.run_path(str(bench.material / "tools" / "baseline.py"))["embed"](set(map(text, rows)))
    return lambda a, b: float(vectors[text(a)] @ vectors[text(b)])


def planted(bench: Bench, rows: list[Row], seeds: int) -> None:
    """The claims are given, so only the comparison is measured. The baseline gets its best threshold."""
    cosine = cosines(bench, rows)
    kinds: Counter[str] = Counter()

    def results() -> Iterator[list[str]]:
        for shape, most_wordings in SHAPES.items():
            baselines = {threshold: Score() for threshold in THRESHOLDS}
            judges = {"none": Score(), "local": Score()}
            for seed in range(seeds):
                plants = plant(rows, seed, most_wordings)
                kinds.update(each.kind for each in plants)
                old = dataset(bench, f"old-{most_wordings}-{seed}", (record(each.old) for each in plants if each.old))
                new = dataset(bench, f"new-{most_wordings}-{seed}", (record(each.new) for each in plants if each.new))
                assert diff(bench, old, old).result["changes"] == [], "a dataset differs from itself"
                for threshold, score in baselines.items():
                    score.add(plants, by_cosine(plants, cosine, threshold))
                for judge, score in judges.items():
                    result = diff(bench, old, new, "--judge", judge).result
                    score.add(plants, labels_of(bench, plants, old.name, new.name, result), result["work"]["readings"])
            threshold = max(baselines, key=lambda threshold: baselines[threshold].right.total())
            yield [shape, f"baseline: cosine over {threshold}", *baselines[threshold].row()]
            yield from ([shape, f"`--judge {judge}`", *score.row()] for judge, score in judges.items())

    table(HEADER, results())
    print("\nPlanted:", ", ".join(f"{count / kinds.total():.0%} {kind}" for kind, count in kinds.most_common()))


def consolidated(bench: Bench, rows: list[Row]) -> None:
    """Each dataset is consolidated from raw rows, so consolidation's mistakes count too."""
    plants = plant(rows, 0, SHAPES["clusters"])
    for name, claims in ("old", [each.old for each in plants]), ("new", [each.new for each in plants]):
        raw = write(bench.scratch / f"{name}.jsonl", (row for claim in claims for row in claim))
        bench.consolidate(name, raw, "--summarizer", "medoid")
    result = diff(bench, bench.scratch / "old", bench.scratch / "new").result
    score = Score()
    score.add(plants, labels_of(bench, plants, "old", "new", result), result["work"]["readings"])
    table(HEADER, [["consolidated from rows", "`--judge local`", *score.row()]])
