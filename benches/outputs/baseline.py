"""One topic's analysis with rapidfuzz, sacreBLEU and SciPy, on every core: baseline.py TEXTS VALUES.

Each text is tokenised once and its n-grams are counted once. It hides no names and runs no permutation test.
"""

import csv
import json
import math
import multiprocessing
import re
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.helpers import extract_all_word_ngrams
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from scipy import stats

ORDERS = 4
WORDS_KEPT = 25


@dataclass(frozen=True)
class Text:
    length: int
    # For each order, its n-grams by number. A second use of one has a number of its own, so that the size of an
    # intersection is BLEU's clipped count.
    grams: list[set[int]]


groups: list[list[Text]] = []
numbers: dict[tuple[tuple[str, ...], int], int] = {}


def counted(line: str) -> Text:
    grams: list[set[int]] = [set() for _ in range(ORDERS)]
    counts, length = extract_all_word_ngrams(line, 1, ORDERS)
    for gram, count in counts.items():
        grams[len(gram) - 1].update(numbers.setdefault((gram, use), len(numbers)) for use in range(count))
    return Text(length, grams)


def toward(target: int) -> list[float]:
    """Each nationality's mean BLEU with the texts of `target` as references."""
    references = [set().union(*(text.grams[order] for text in groups[target])) for order in range(ORDERS)]
    lengths = sorted(text.length for text in groups[target])

    def score(text: Text) -> float:
        correct = [len(own & theirs) for own, theirs in zip(text.grams, references, strict=True)]
        nearest = min(lengths, key=lambda length: abs(length - text.length))
        totals = [len(own) for own in text.grams]
        return float(BLEU.compute_bleu(correct, totals, text.length, nearest, "exp", effective_order=True).score)

    return [sum(map(score, group)) / len(group) for group in groups]


def variances(lines: list[list[str]]) -> dict[str, float]:
    # rapidfuzz is fastest on strings, so each token becomes a character, and the commonest get the lowest.
    tokens = [line.split() for group in lines for line in group]
    ranked = Counter(token for text in tokens for token in text).most_common()
    letters = {token: chr(rank) for rank, (token, _) in enumerate(ranked)}
    strings = ["".join(letters[token] for token in text) for text in tokens]
    squares = cdist(strings, strings, scorer=Levenshtein.normalized_distance, dtype=np.float64, workers=-1) ** 2
    owners = np.repeat(np.arange(len(lines)), [len(group) for group in lines])
    same = owners[:, None] == owners
    return {"within": squares[same & ~np.eye(len(owners), dtype=bool)].mean(), "across": squares[~same].mean()}


def distinctive(texts: list[list[str]]) -> list[list[str]]:
    counts = [Counter(re.findall(r"\w+", " ".join(group))) for group in texts]
    users = Counter(word for count in counts for word in count)
    scored = [[(-n * math.log(len(counts) / users[word]), word) for word, n in count.items()] for count in counts]
    return [[word for score, word in sorted(words)[:WORDS_KEPT] if score < 0] for words in scored]


def main(texts_file: Path, values_file: Path) -> None:
    texts = defaultdict(list)
    for row in map(json.loads, texts_file.read_text(encoding="utf-8").splitlines()):
        texts[row["nationality"]].append(row["text"].lower())
    tokenize = Tokenizer13a()
    lines = [[tokenize(text) for text in group] for group in texts.values()]
    groups.extend([counted(line) for line in group] for group in lines)
    with multiprocessing.get_context("fork").Pool() as pool:
        one_way = np.array(pool.map(toward, range(len(groups))))
    similarity = (one_way + one_way.T) / 2

    _, *rows = csv.reader(values_file.read_text(encoding="utf-8").splitlines())
    table = {name: list(map(float, values)) for name, *values in rows}
    scores = stats.zscore([table[name] for name in texts])
    distance = np.sqrt(((scores[:, None] - scores) ** 2).mean(axis=2))
    nationalities = []
    for anchor, words in enumerate(distinctive(list(texts.values()))):
        alike, far = np.delete(similarity[anchor], anchor), np.delete(distance[anchor], anchor)
        tau = stats.kendalltau(alike, -far, variant="c").statistic
        nationalities.append({"bleu": alike.mean(), "tau": tau, "words": words})
    print(json.dumps({**variances(lines), "nationalities": nationalities}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
