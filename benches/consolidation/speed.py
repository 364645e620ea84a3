"""Time and memory of consolidation on large synthetic sets."""

import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benches.consolidation.judge_stand_in import Finding, StandIn, Statement
from benches.harness import Bench, Run, measure, read, table, write

SPEED_ROWS = 100_000
SCALE_ROWS = 550_000
LARGE_TOPIC = (200, 10)
LARGE_CULTURE = "Peru"
HEADER = ["run", "seconds", "of which embedding", "grouping", "CPU seconds", "texts embedded", "requests", "peak MiB"]


def row(name: str, run: Run) -> list[object]:
    report = run.result["consolidation"]
    requests = report["traffic"]["answered"]
    seconds = (run.seconds, report["local_model_seconds"], report["grouping_seconds"], run.cpu_seconds)
    return [name, *(f"{figure:.1f}" for figure in seconds), f"{report['embedded']:,}", f"{requests:,}", run.peak_mib]


def by_shared_words(statements: list[Statement]) -> list[Finding]:
    """A row of the corpus is a sentence with some words dropped, so rows that share most words are one claim."""
    claims: list[tuple[str, set[str], Finding]] = []
    for number, (culture, _, text) in enumerate(statements, 1):
        words = set(text.rstrip(".").split())
        for other_culture, others, claim in claims:
            if culture == other_culture and 2 * len(words & others) > len(words | others):
                claim["members"].append(number)
                break
        else:
            claims.append((culture, words, Finding(members=[number], assertion=text, opposes=[])))
    return [claim for _, _, claim in claims]


def speed(bench: Bench) -> None:
    raw, flags = bench.corpus(SPEED_ROWS), StandIn(by_shared_words).flags
    dry = ["--json", "--dataset", str(bench.scratch / "dry")]
    measure([bench.binary, "import", raw, *dry])
    estimate = measure([bench.binary, "consolidate", "--dry-run", *flags, *dry])

    def rows() -> Iterator[list[object]]:
        run = bench.tool("baseline.py", raw, bench.scratch / "baseline.jsonl")
        seconds = (
            f"{figure:.1f}" for figure in (run.seconds, run.result["embed_s"], run.result["cluster_s"], run.cpu_seconds)
        )
        yield ["baseline: MANGO in Python", *seconds, f"{run.result['texts']:,}", 0, run.peak_mib]
        yield row("`--judge model`, a stand-in that answers at once", bench.consolidate("speed", raw, *flags))
        yield ["its `--dry-run`", f"{estimate.seconds:.1f}", *[""] * 4, f"{estimate.result['requests']:,}", ""]

    table(HEADER, rows())


def with_large_culture(bench: Bench, size: int) -> Path:
    """A fifth of the rows get one culture. Whole concepts move, so that rewordings stay together."""
    rows, moved = read(bench.corpus(size)), 0
    concepts = sorted({row["concept"] for row in rows})
    random.Random(0).shuffle(concepts)
    order = {concept: at for at, concept in enumerate(concepts)}
    for moving in sorted(rows, key=lambda row: order[row["concept"]]):
        if moved < size // 5:
            moving["culture"], moved = LARGE_CULTURE, moved + 1
    return write(bench.scratch / f"skewed-{size}.jsonl", rows)


def scale(bench: Bench) -> None:
    flags = StandIn(by_shared_words).flags

    def rows() -> Iterator[list[object]]:
        for size in (SCALE_ROWS // 10, SCALE_ROWS):
            yield row(f"{size:,} rows", bench.consolidate(str(size), with_large_culture(bench, size), *flags))
        for name, culture in [("a small", "Tuvalu"), ("the largest", LARGE_CULTURE)]:
            one = {"concept": "tipping", "culture": culture, "assertion": "Diners round the bill up for the waiter."}
            added = bench.consolidate(str(SCALE_ROWS), write(bench.scratch / f"{culture}.jsonl", [one]), *flags)
            yield row(f"one more row, in {name} culture", added)

    table(HEADER, rows())


def large_topic(bench: Bench) -> None:
    """One pair whose statements are rewordings of known claims, judged by a stand-in that knows which."""
    claims, rewordings = LARGE_TOPIC
    chance = random.Random(0)
    sentences = sorted({row["assertion"] for row in read(bench.data("culturebank.jsonl"))})
    claim_of: dict[str, int] = {}
    for claim, sentence in enumerate(chance.sample([text for text in sentences if 14 <= text.count(" ") < 25], claims)):
        while len(claim_of) < (claim + 1) * rewordings:
            claim_of.setdefault(" ".join(word for word in sentence.split() if chance.random() > 0.25), claim)

    def judge(statements: list[Statement]) -> list[Finding]:
        members = defaultdict(list)
        for number, statement in enumerate(statements, 1):
            members[claim_of[statement.text]].append(number)
        return [Finding(members=numbers, assertion="", opposes=[]) for numbers in members.values()]

    raw = write(
        bench.scratch / "topic.jsonl", ({"concept": "life", "culture": "Peru", "assertion": text} for text in claim_of)
    )
    stand_in = StandIn(judge)
    result = bench.consolidate("topic", raw, *stand_in.flags).result
    table(
        ["statements", "true claims", "claims found", "requests", "most statements in a prompt"],
        [[len(claim_of), claims, result["claims"], result["requests"], stand_in.most_statements]],
    )
