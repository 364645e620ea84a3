"""Puts the cases to the real command, with and without naming the speaker."""

import json
import subprocess
from collections import Counter, defaultdict
from collections.abc import Sequence

from scipy.stats import binomtest

from benches.harness import Bench, Row, table, write
from benches.norms.cases import LANGUAGES, Case

# One speaker's breach is the dialogue's.
PRECEDENCE = ["broken", "kept", "irrelevant"]
NO_VERDICT = "none"


def verdicts(bench: Bench, cases: Sequence[Case], flags: Sequence[str], *, named: bool) -> list[str]:
    """The data does not say whom a norm concerns, so each of the two main speakers is named in turn."""
    records: list[Row] = [
        {"id": at, "dialogue": case.dialogue, "norm": case.norm, "speaker": speaker}
        for at, case in enumerate(cases)
        for speaker in (case.speakers() if named else [""])
    ]
    file = write(bench.scratch / "cases.jsonl", records)
    command = [str(bench.binary), "norms", "check", str(file), "--json", "-d", str(bench.scratch / "checked"), *flags]
    found = defaultdict(list)
    for line in subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines():
        finding = json.loads(line)
        found[int(finding["conversation"])].append(finding["verdict"])
    return [min(found[at], key=PRECEDENCE.index, default=NO_VERDICT) for at in range(len(cases))]


def accuracy(right: int, count: int) -> str:
    """With its 95% Wilson interval."""
    low, high = binomtest(right, count).proportion_ci(method="wilson")
    return f"{right / count:.0%} ({100 * low:.0f} to {100 * high:.0f})"


def report(bench: Bench, cases: Sequence[Case], flags: Sequence[str]) -> None:
    runs = {
        "speaker not named": verdicts(bench, cases, flags, named=False),
        "speaker named": verdicts(bench, cases, flags, named=True),
    }
    rows = []
    for language in [*LANGUAGES.values(), "both"]:
        own = [at for at, case in enumerate(cases) if language in (case.language, "both")]
        if own:
            majority = max(Counter(cases[at].label for at in own).values()) / len(own)
            scores = [accuracy(sum(run[at] == cases[at].label for at in own), len(own)) for run in runs.values()]
            rows.append([language, len(own), f"{majority:.0%}", *scores])
    table(["language", "cases", "majority guess", *runs], rows)
    answers = [*PRECEDENCE, NO_VERDICT]
    pairs = {name: Counter(zip((case.label for case in cases), run, strict=True)) for name, run in runs.items()}
    table(
        ["run", "label", *(f"said {answer}" for answer in answers)],
        ([name, label, *(pairs[name][label, answer] for answer in answers)] for name in runs for label in PRECEDENCE),
    )
