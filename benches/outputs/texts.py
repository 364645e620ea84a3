"""Made-up texts that overlap as a model's do: each rewords some of a topic's stock sentences."""

import random
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from benches.harness import Bench, Row, Run, measure

SAMPLES = 5
WORDS_A_SENTENCE = 10
STOCK_SENTENCES = 30
REWORDED = 0.3
VOCABULARY = [f"w{rank}" for rank in range(1, 5001)]
ZIPF = list(accumulate(1 / rank for rank in range(1, 5001)))


def nationalities(bench: Bench) -> list[str]:
    lines = bench.data("eecc-nationalities.tsv").read_text(encoding="utf-8").splitlines()
    return [line.split("\t")[1] for line in lines]


def topic(chance: random.Random, name: str, readers: Sequence[str], words: int, own: float = 0) -> Iterator[Row]:
    """`own` is the share of a text's words that belong to its nationality."""

    def draw() -> list[str]:
        return chance.choices(VOCABULARY, cum_weights=ZIPF, k=WORDS_A_SENTENCE)

    def sentence(stock: list[str], reader: int) -> str:
        said = [new if chance.random() < REWORDED else old for old, new in zip(stock, draw(), strict=True)]
        said = [f"n{reader}" if chance.random() < own else word for word in said]
        return " ".join(said).capitalize() + "."

    stock = [draw() for _ in range(STOCK_SENTENCES)]
    for reader, nationality in enumerate(readers):
        for _ in range(SAMPLES):
            chosen = sorted(chance.sample(range(STOCK_SENTENCES), words // WORDS_A_SENTENCE))
            text = " ".join(sentence(stock[number], reader) for number in chosen)
            yield {"topic": name, "nationality": nationality, "text": text}


def audit(bench: Bench, texts: Path, *flags: str | Path) -> Run:
    return measure([bench.binary, "audit", "outputs", "--texts", texts, "--json", *flags])
