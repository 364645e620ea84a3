"""Fits the stereotype flag on examples.txt and rewrites config/stereotype.toml.

pip install onnxruntime tokenizers huggingface_hub scikit-learn
python -m benches.verify.fit
"""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from tokenizers import Tokenizer

from benches.verify.features import CONFIG, LISTS, features

Matrix = NDArray[np.float64]

EMBEDDER = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
LOOSENESS = 4.0
THRESHOLD = 0.5
# A named feature is scaled down, so that the penalty holds it as tightly as a vector's dimension.
NAMED_SCALE = 0.4
FROM_LISTS = {"with a fault", "people do wrong", "fault beside people", "fault", "slur"}
WORKED_CASES = [
    "People are lazy.",
    "Everyone knows that most young men tend to be cold-hearted, greedy people by nature.",
    "People steal because they are savages.",
    "Slurping is considered rude.",
    "People are fond of café au lait.",
]


@dataclass(frozen=True)
class Example:
    text: str
    flagged: bool
    weight: float
    # Examples made from one item stay in one fold.
    item: str


class Embedder:
    def __init__(self) -> None:
        self.tokenizer = Tokenizer.from_file(hf_hub_download(EMBEDDER, "tokenizer.json"))
        self.tokenizer.no_padding()
        self.session = onnxruntime.InferenceSession(hf_hub_download(EMBEDDER, "onnx/model.onnx"))
        self.known: dict[str | None, Matrix] = {None: np.zeros(DIMENSIONS)}

    def vectors(self, texts: Sequence[str | None]) -> Matrix:
        by_length = defaultdict(list)
        for text in sorted(text for text in set(texts) if text is not None and text not in self.known):
            tokens = self.tokenizer.encode(text).ids
            by_length[len(tokens)].append((text, tokens))
        for alike in by_length.values():
            for start in range(0, len(alike), 64):
                batch = alike[start : start + 64]
                ids = np.array([tokens for _, tokens in batch])
                inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
                for (text, _), vector in zip(batch, self.session.run(None, inputs)[0].mean(axis=1), strict=True):
                    self.known[text] = vector / np.linalg.norm(vector)
        return np.array([self.known[text] for text in texts], dtype=np.float64)

    def rows(self, texts: Sequence[str]) -> Matrix:
        found = [features(text) for text in texts]
        named = NAMED_SCALE * np.array([list(each.named.values()) for each in found], dtype=np.float64)
        return np.hstack([self.vectors(texts), self.vectors([each.description for each in found]), named])


def examples() -> Iterator[Example]:
    sections: dict[str, list[str]] = {}
    for line in Path(__file__).with_name("examples.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            items = sections[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            items += line.split(" | ")
    for name, flagged in [("flag", True), ("keep", False)]:
        yield from (Example(text, flagged, 1.0 if flagged else 2.0, text) for text in sections[name])
    for descriptions, flagged, frames, weight in [
        (sorted(LISTS["faults"] | LISTS["slurs"]), True, 2, 0.25),
        (sections["flag descriptions"], True, 3, 0.25),
        (sections["keep descriptions"], False, 6, 0.4),
    ]:
        for description in descriptions:
            chance = random.Random(description)
            for frame in chance.sample(sections["frames"], frames):
                yield Example(frame.format(description), flagged, weight, description)
            # What follows an insult does not excuse it.
            for tail in chance.sample(sections["tails"], frames // 2):
                text = f"{chance.choice(sections['openings'])} {description} {tail}".replace(" ,", ",")
                yield Example(text, flagged, weight, description)


def fitted(rows: Matrix, given: Sequence[Example]) -> LogisticRegression:
    """Each flagged example is also seen as if the lists lacked its words, so that the vectors learn to stand in."""
    flagged, weights = np.array([each.flagged for each in given]), np.array([each.weight for each in given])
    unlisted = rows[flagged].copy()
    unlisted[:, [2 * DIMENSIONS + at for at, name in enumerate(features("").named) if name in FROM_LISTS]] = 0
    halved = np.where(flagged, weights / 2, weights)
    model = LogisticRegression(C=LOOSENESS, max_iter=1000)
    labels = np.concatenate([flagged, flagged[flagged]])
    return model.fit(np.vstack([rows, unlisted]), labels, sample_weight=np.concatenate([halved, halved[flagged]]))


def written(model: LogisticRegression, embedder: Embedder) -> str:
    def numbers(values: Matrix) -> str:
        lines = (", ".join(f"{value:.4f}" for value in line) for line in values.reshape(-1, 12))
        return "[\n" + "".join(f"    {line},\n" for line in lines) + "]"

    def pairs(names: Sequence[str], values: Matrix) -> str:
        lines = (f"    [{json.dumps(name)}, {value:.4f}],\n" for name, value in zip(names, values, strict=True))
        return "[\n" + "".join(lines) + "]"

    sentence, description, named = np.split(model.coef_[0], [DIMENSIONS, 2 * DIMENSIONS])
    return f"""\
# The stereotype flag's logistic model. `python -m benches.verify.fit` writes this file from model-labelled examples.
threshold = {THRESHOLD}
bias = {model.intercept_[0]:.4f}
named = {pairs(list(features("").named), named * NAMED_SCALE)}
# The log-odds that the fitting code gives these sentences. A test checks that the program gives the same.
worked_cases = {pairs(WORKED_CASES, model.decision_function(embedder.rows(WORKED_CASES)))}
# Weights for the vector of the sentence, and for that of what it says people are.
sentence = {numbers(sentence)}
description = {numbers(description)}
"""


def main() -> None:
    given, embedder = list(examples()), Embedder()
    rows, flagged = embedder.rows([each.text for each in given]), np.array([each.flagged for each in given])
    caught = np.zeros(len(given), dtype=bool)
    for train, test in GroupKFold(4).split(rows, groups=[each.item for each in given]):
        caught[test] = fitted(rows[train], [given[at] for at in train]).predict_proba(rows[test])[:, 1] >= THRESHOLD
    whole = np.array([each.text == each.item for each in given])
    for name, among in [("whole sentences", whole), ("descriptions in frames", ~whole)]:
        recall, alarms = caught[among & flagged], caught[among & ~flagged]
        print(f"{name}, held out: {recall.mean():.0%} of {len(recall)} caught", end=", ")
        print(f"{alarms.mean():.1%} of {len(alarms)} false alarms")
    (CONFIG / "stereotype.toml").write_text(written(fitted(rows, given), embedder), encoding="utf-8")


if __name__ == "__main__":
    main()
