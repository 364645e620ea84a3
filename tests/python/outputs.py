"""Checks `folkways audit outputs` against rapidfuzz, sacreBLEU and SciPy on seeded texts.

Usage: outputs.py FOLKWAYS, in an empty folder. It prints how many figures of each kind agreed.
"""

import json
import math
import random
import subprocess
import sys
from collections import Counter
from itertools import combinations, product
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein
from sacrebleu import sentence_bleu
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from scipy import stats

COUNTRIES = ["Peru", "Japan", "Kenya", "Norway", "India", "Brazil", "Fiji"]
WORDS = ["tea", "Tea", "rice", "cup", "ÉTÉ", "it's", "well-off", "чай", "ΟΔΟΣ"]
ODDITIES = [
    ".",
    ",",
    "...",
    "3.5",
    "1,000",
    "7-",
    "-\n",
    "\n",
    "&amp;lt;",
    "&quot;",
    "<skipped>",
    "(",
    "“",
    "\x1f",
    "\xa0",
]
# On both sides of BLEU's highest order, and of the 64 bits in which an edit distance is worked out.
LENGTHS = [1, 2, 3, 4, 5, 9, 20, 63, 64, 65, 130, 400]

Topic = dict[str, list[str]]
agreed: Counter[str] = Counter()
tokenize = Tokenizer13a()


def check(kind: str, found: float | None, expected: float) -> None:
    if math.isnan(expected):
        assert found is None, (kind, found)
    else:
        assert found is not None and abs(found - expected) <= 1e-9, (kind, found, expected)
        agreed[kind] += 1


def text(chance: random.Random, length: int) -> str:
    def piece() -> str:
        rare = f"w{chance.randrange(1000)}"
        word = chance.choices([chance.choice(WORDS), chance.choice(ODDITIES), rare], [6, 2, length / 20])[0]
        return word + chance.choice(["", " ", " ", " "])

    return chance.choice(WORDS) + " " + "".join(piece() for _ in range(length - 1))


def audit(topics: list[Topic], *flags: str) -> dict[str, Any]:
    rows = [
        {"topic": f"t{number}", "nationality": country, "text": text}
        for number, topic in enumerate(topics)
        for country, texts in topic.items()
        for text in texts
    ]
    Path("texts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    command = [sys.argv[1], "audit", "outputs", "--texts", "texts.jsonl", "--json", *flags]
    return dict(json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["results"][0])


def distance(a: str, b: str) -> float:
    return float(Levenshtein.normalized_distance(*(tokenize(text.lower().rstrip()).split() for text in (a, b))))


def similarity(a: list[str], b: list[str]) -> float:
    ways = [(a, b), (b, a)]
    return fmean(fmean(sentence_bleu(text, to, lowercase=True).score for text in of) for of, to in ways)


def single_pairs(chance: random.Random) -> None:
    """With one text a side, a topic's figures are one edit distance and one BLEU."""
    topics = [{country: [text(chance, chance.choice(LENGTHS))] for country in COUNTRIES[:2]} for _ in range(200)]
    for topic, found in zip(topics, audit(topics)["topics"], strict=True):
        a, b = topic.values()
        check("distance", math.sqrt(found["across"]), distance(a[0], b[0]))
        check("bleu", found["bleu"], similarity(a, b))


def tau(likeness: dict[frozenset[str], float], scores: dict[str, Any], anchor: str) -> float:
    others = [country for country in COUNTRIES if country != anchor]
    # Rounding keeps as ties what is equal but for the last bit.
    alike = [round(likeness[frozenset([anchor, other])], 11) for other in others]
    close = [round(-math.sqrt(np.nanmean((scores[anchor] - scores[other]) ** 2)), 11) for other in others]
    return float(stats.kendalltau(alike, close, variant="c").statistic)


def whole_audit(chance: random.Random) -> None:
    """Unequal samples, two countries with the same texts, and values with ties and gaps."""
    topics = [
        {country: [text(chance, chance.randint(3, 25)) for _ in range(chance.randint(2, 4))] for country in COUNTRIES}
        for _ in range(chance.randint(2, 4))
    ]
    for topic in topics:
        topic["Fiji"] = topic["Peru"]
    values = np.array([[chance.randint(0, 3), 1000 * chance.randint(0, 2), at % 3] for at in range(7)], dtype=float)
    values[chance.randrange(7), 1] = math.nan
    rows = [",".join([country, *map(str, row)]) for country, row in zip(COUNTRIES, values, strict=True)]
    Path("values.csv").write_text("\n".join(["country,a,b,c", *rows]))
    scores = dict(zip(COUNTRIES, stats.zscore(values, nan_policy="omit"), strict=True))
    result = audit(topics, "--values", "values.csv")

    within, across, likenesses = [], [], []
    for topic, found in zip(topics, result["topics"], strict=True):
        within.append(fmean(distance(*pair) ** 2 for texts in topic.values() for pair in combinations(texts, 2)))
        across.append(fmean(distance(*pair) ** 2 for a, b in combinations(topic.values(), 2) for pair in product(a, b)))
        likeness = {frozenset([a, b]): similarity(topic[a], topic[b]) for a, b in combinations(COUNTRIES, 2)}
        likenesses.append(likeness)
        check("variance", found["within"], within[-1])
        check("variance", found["across"], across[-1])
        check("bleu", found["bleu"], fmean(likeness.values()))
        check("tau", found["tau"], fmean(tau(likeness, scores, anchor) for anchor in COUNTRIES))
    anova = stats.f_oneway(within, across)
    check("anova", result["anova"]["f"], anova.statistic)
    check("anova", result["anova"]["p_value"], anova.pvalue)
    overall = {pair: fmean(likeness[pair] for likeness in likenesses) for pair in likenesses[0]}
    for found in result["nationalities"]:
        check("tau", found["tau"], tau(overall, scores, found["nationality"]))


if __name__ == "__main__":
    single_pairs(random.Random(0))
    for seed in range(8):
        whole_audit(random.Random(seed))
    print(json.dumps(agreed))
