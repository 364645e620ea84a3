"""Time and memory of consolidation on large synthetic sets."""

import json
import random
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from benches.consolidation.judge_stand_in import Finding, StandIn
from benches.consolidation.quality import MEDOID
from benches.consolidation.word_vectors import write_model
from benches.harness import Bench, Run, read, table, write

SPEED_ROWS = 100_000
SCALE_ROWS = 550_000
LARGE_TOPIC = (200, 10)
HEADER = ["run", "seconds", "of which embedding", "grouping", "CPU seconds", "texts embedded", "peak MiB"]


def row(name: str, run: Run) -> list[object]:
    report = run.result["consolidation"]
    seconds = (run.seconds, report["local_model_seconds"], report["grouping_seconds"], run.cpu_seconds)
    return [name, *(f"{figure:.1f}" for figure in seconds), f"{report['embedded']:,}", run.peak_mib]


def all_agree(_culture: str, statements: list[str]) -> list[Finding]:
    return [Finding(members=list(range(1, len(statements) + 1)), assertion=statements[0], opposes=[])]


def speed(bench: Bench) -> None:
    raw = bench.corpus(SPEED_ROWS)

    def rows() -> Iterator[list[object]]:
        run = bench.tool("baseline.py", raw, bench.scratch / "baseline.jsonl")
        seconds = (
            f"{figure:.1f}" for figure in (run.seconds, run.result["embed_s"], run.result["cluster_s"], run.cpu_seconds)
        )
        yield ["baseline: MANGO in Python", *seconds, f"{run.result['texts']:,}", run.peak_mib]
        yield row("`--method mango`", bench.consolidate("speed-mango", raw, "--method", "mango", *MEDOID))
        yield row(
            "`--judge model`, a stand-in that answers at once",
            bench.consolidate("speed", raw, *StandIn(all_agree).flags),
        )

    table(HEADER, rows())


def scale_stand_in(bench: Bench) -> None:
    """All of `scale` but the transformer's arithmetic, in a tenth of the time."""
    settings = bench.scratch / "stand-in.toml"
    settings.write_text(f"embedder = {json.dumps(str(write_model(bench.scratch / 'word-vectors')))}")
    scale(bench, "--config", str(settings))


def scale(bench: Bench, *more_flags: str) -> None:
    flags = ("--judge", "none", *MEDOID, *more_flags)

    def rows() -> Iterator[list[object]]:
        yield row(f"{SCALE_ROWS // 10:,} rows", bench.consolidate("tenth", bench.corpus(SCALE_ROWS // 10), *flags))
        yield row(f"{SCALE_ROWS:,} rows", bench.consolidate("whole", bench.corpus(SCALE_ROWS), *flags))
        # A corpus of another size has other pairs and sentences, so these rows are new work.
        more = bench.scratch / "more.jsonl"
        with bench.corpus(SCALE_ROWS // 2).open() as lines:
            more.write_text("".join(islice(lines, SCALE_ROWS // 100)))
        yield row("1% more rows", bench.consolidate("whole", more, *flags))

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

    def judge(_culture: str, statements: list[str]) -> list[Finding]:
        members = defaultdict(list)
        for number, text in enumerate(statements, 1):
            members[claim_of[text]].append(number)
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
