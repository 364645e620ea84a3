"""Crawls with the embedded model. labels.tsv is model-labelled, by a reader who did not know which run said what.

Another processor may write other sentences, which then count as unlabelled.
"""

import csv
import json
import shutil
import sqlite3
import subprocess
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benches.crawl.inputs import long_form, seeds
from benches.harness import Bench, Row, measure, read, table, write

LABELS = Path(__file__).parent / "labels.tsv"
THEME = "hospitality, money and family life"
THEME_SEEDS = ["hosting guests", "gift giving", "bargaining", "tipping", "caring for elderly parents", "family meals"]
TOPICS = ["food", "holidays, celebration and leisure", "sport", "education", "work life", "family"]
BLEND_CULTURES = ["Mexico", "South Korea", "Indonesia", "Spain"]


def run(bench: Bench, dataset: str, *arguments: str | Path) -> Row:
    return measure([bench.binary, *arguments, "--json", "--dataset", bench.scratch / dataset]).result


def rows(bench: Bench, dataset: str, name: str) -> list[Row]:
    command: list[str | Path] = [bench.binary, "export", "--all", "--table", name, "--dataset", bench.scratch / dataset]
    return [json.loads(line) for line in subprocess.run(command, capture_output=True, check=True).stdout.splitlines()]


def share(question: str, texts: Iterable[str]) -> list[object]:
    """How many there are, the share of the labelled ones with a yes to `question`, and how many have no label."""
    with LABELS.open(encoding="utf-8", newline="") as lines:
        labels = {
            (row["question"], row["text"]): row["label"]
            for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        }
    found = Counter(labels.get((question, text)) for text in texts)
    return [found.total(), f"{found['yes'] / max(found['yes'] + found['no'], 1):.0%}", found[None]]


def shown(row: Row) -> str:
    return f"{row['culture']}, {row['concept']}: {row['assertion']}"


def theme(bench: Bench) -> None:
    flags = seeds(bench, "theme", THEME_SEEDS, ["Morocco", "Japan", "Mexico", "India"])
    sizes = ["--samples", "1", "--assertions-per-request", "8", "--max-followed", "16"]
    run(bench, "themed", "crawl", "--theme", THEME, *flags, *sizes)
    followed = {
        row["source"]["question"].splitlines()[-1] for row in rows(bench, "themed", "raw") if row["source"]["round"] > 1
    }
    table(
        ["what", "count", "yes", "unlabelled"],
        [
            [
                "claims on the theme",
                *share("theme", map(shown, consolidated(bench, "themed-claims", rows(bench, "themed", "raw")))),
            ],
            ["subjects of round two that repeat a seed", *share("repeat", followed)],
        ],
    )


def prompts(bench: Bench) -> None:
    concepts = ["breakfast", "greetings", "weddings", "funerals", "new year", "tea"]
    flags = [
        *seeds(bench, "prompts", concepts, ["Ethiopia", "Peru", "Poland", "Vietnam", "Iran", "Canada"]),
        "--rounds",
        "1",
    ]

    def row(name: str, *own: str) -> list[object]:
        status, raw = run(bench, name, "crawl", *flags, *own), rows(bench, name, "raw")
        tokens = (status["input_tokens"] + status["output_tokens"]) / len(raw)
        cultures = {row["culture"] for row in raw if "Concept:" in row["source"]["question"]}
        sides = ([row for row in raw if side in row["source"]["question"]] for side in ("Culture:", "Concept:"))
        by_side = [share("sound", map(shown, side))[1] for side in sides]
        return [name, *share("sound", set(map(shown, raw))), *by_side, f"{tokens:.0f}", len(cultures)]

    table(
        [
            "prompts",
            "distinct assertions",
            "sound",
            "unlabelled",
            "on cultures",
            "on concepts",
            "tokens an assertion",
            "cultures for the concepts",
        ],
        [
            row("long", *long_form(bench), "--samples", "2"),
            row("short", "--assertions-per-request", "12", "--samples", "1"),
        ],
    )


def crawl_topics(bench: Bench, dataset: str, strategy: str) -> None:
    sizes = ["--pairs", "--rounds", "1", "--samples", "4", "--assertions-per-request", "8"]
    run(bench, dataset, "crawl", *seeds(bench, "blend", TOPICS, BLEND_CULTURES), *sizes, "--strategy", strategy)


def strategy(bench: Bench) -> None:
    """Adaptive goes on from fixed's replies, so both get the same answer to the same request."""
    crawl_topics(bench, "blend", "fixed")
    if not (bench.scratch / "both").exists():
        shutil.copytree(bench.scratch / "blend", bench.scratch / "both")
        with sqlite3.connect(bench.scratch / "both" / "store.sqlite") as store:
            store.executescript("DELETE FROM raw; DELETE FROM rejections; DELETE FROM answers")
    crawl_topics(bench, "both", "adaptive")

    def row(name: str, dataset: str) -> list[object]:
        raw = rows(bench, dataset, "raw")
        used = {row["source"]["reply"] for row in raw}
        replies = [reply for reply in rows(bench, dataset, "replies") if reply["id"] in used]
        tokens = sum(reply["input_tokens"] + reply["output_tokens"] for reply in replies)
        claims = len(consolidated(bench, f"{name}-claims", raw))
        return [name, len(replies), len(raw), tokens, claims, f"{1000 * claims / tokens:.1f}"]

    table(
        ["strategy", "requests", "assertions", "tokens", "claims", "claims for 1,000 tokens"],
        [row("fixed", "blend"), row("adaptive", "both")],
    )


def consolidated(bench: Bench, dataset: str, raw: list[Row]) -> list[Row]:
    """As an import, which the embedded model does not rate."""
    fields = ({field: row[field] for field in ("concept", "culture", "assertion")} for row in raw)
    bench.consolidate(dataset, write(bench.scratch / f"{dataset}.jsonl", fields), "--summarizer", "medoid")
    return read(bench.claims(dataset))


def recall(bench: Bench) -> None:
    crawl_topics(bench, "blend", "fixed")
    raw = rows(bench, "blend", "raw")
    claims = consolidated(bench, "fixed-claims", raw)
    questions = (row for row in read(bench.data("blend.jsonl")) if row["culture"] in BLEND_CULTURES)
    audit = run(bench, "fixed-claims", "audit", "recall", "--gold", write(bench.scratch / "gold.jsonl", questions))
    shares = [f"{audit['recall']:.1%} ({audit['low']:.1%} to {audit['high']:.1%})", f"{audit['control']['value']:.1%}"]
    table(
        ["assertions", "claims", "questions", "recall", "control"],
        [[len(raw), len(claims), audit["questions"], *shares]],
    )
