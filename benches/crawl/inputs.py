"""Seed files and prompts for the crawls."""

from collections.abc import Iterable
from pathlib import Path

from benches.harness import Bench

ROOT = Path(__file__).parents[2]
LONG_QUESTIONS = {
    "concept": "Write {count} assertions on this concept, each for a different culture. Keep each sentence short.\n"
    "Concept: {concept}",
    "culture": "Write {count} assertions on everyday customs of this culture, each on a new concept that is not in the "
    "examples. Keep each sentence short.\nCulture: {culture}",
}


def seeds(bench: Bench, name: str, concepts: Iterable[str], cultures: Iterable[str]) -> list[str]:
    flags = []
    for kind, names in (("concepts", concepts), ("cultures", cultures)):
        path = bench.scratch / f"{name}-{kind}.txt"
        path.write_text("\n".join(names), encoding="utf-8")
        flags += [f"--{kind}", str(path)]
    return flags


def long_form(bench: Bench) -> list[str]:
    """The baseline: five examples, every field in each item, and six items a request."""
    folder = bench.scratch / "long-prompts"
    folder.mkdir(exist_ok=True)
    fixed = (ROOT / "config" / "prompts" / "sample.txt").read_text(encoding="utf-8").split("---")[0]
    for name, question in LONG_QUESTIONS.items():
        (folder / f"{name}.txt").write_text(f"{fixed}---\n{question}\n", encoding="utf-8")
    return ["--prompts", str(folder), "--assertions-per-request", "6"]
