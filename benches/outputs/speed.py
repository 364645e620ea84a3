"""Time and memory at full size: 193 nationalities, with 5 texts of 100 words each on a topic."""

import random
import sys
from pathlib import Path

from benches.harness import Bench, Row, Run, measure, table, write
from benches.outputs.texts import audit, nationalities, topic

WORDS = 100
RUNS = 3
TOLERANCE = 1e-9


def files(bench: Bench, topics: int) -> tuple[Path, Path]:
    """Texts, and six made-up values for every nationality."""
    chance, readers = random.Random(0), nationalities(bench)
    texts = (row for number in range(topics) for row in topic(chance, f"t{number}", readers, WORDS, own=0.02))
    rows = [",".join([reader, *(f"{chance.uniform(0, 100):.4f}" for _ in range(6))]) for reader in readers]
    values = bench.scratch / "values.csv"
    values.write_text("\n".join(["nationality,a,b,c,d,e,f", *rows]), encoding="utf-8")
    return write(bench.scratch / "texts.jsonl", texts), values


def largest_difference(ours: Row, theirs: Row) -> float:
    differences = [abs(ours[name] - theirs[name]) for name in ["within", "across"]]
    for our, their in zip(ours["nationalities"], theirs["nationalities"], strict=True):
        differences += [abs(our[name] - their[name]) for name in ["bleu", "tau"]]
        if [word["word"] for word in our["words"]] != their["words"]:
            sys.exit(f"the distinctive words of {our['nationality']} differ")
    return float(max(differences))


def speed(bench: Bench) -> None:
    texts, values = files(bench, 1)
    script: list[str | Path] = [sys.executable, Path(__file__).with_name("baseline.py"), texts, values]
    rounds = [(audit(bench, texts, "--values", values), measure(script)) for _ in range(RUNS)]
    ours, theirs = (sorted(runs, key=lambda run: run.seconds)[RUNS // 2] for runs in zip(*rounds, strict=True))
    difference = largest_difference(ours.result["results"][0], theirs.result)
    if difference > TOLERANCE:
        sys.exit(f"the figures differ by {difference}")

    def row(name: str, run: Run) -> list[object]:
        return [name, f"{run.seconds:.2f}", f"{run.cpu_seconds:.2f}", run.peak_mib]

    table(["one topic", "seconds", "CPU seconds", "peak MiB"], [row("Folkways", ours), row("Python", theirs)])
    print(f"\nFolkways is {theirs.seconds / ours.seconds:.1f} times as fast, by the median of {RUNS} runs.")
    print(f"The distinctive words are the same, and no figure differs by more than {difference:.0e}.")


def memory(bench: Bench) -> None:
    def row(topics: int) -> list[object]:
        texts, values = files(bench, topics)
        run = audit(bench, texts, "--values", values)
        return [topics, f"{texts.stat().st_size / 2**20:.0f}", f"{run.seconds:.1f}", run.peak_mib]

    table(["topics", "MiB of texts", "seconds", "peak MiB"], map(row, [1, 35]))
