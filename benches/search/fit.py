"""Writes config/queries.toml from examples.txt.

pip install sentence-transformers scikit-learn
python -m benches.search.fit
"""

import textwrap
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from benches.search.queries import lines

MODEL = "sentence-transformers/all-mpnet-base-v2"
FILE = Path(__file__).parents[2] / "config" / "queries.toml"


def listed(values: NDArray[np.float32]) -> str:
    rows = textwrap.wrap(" ".join(f"{value:.4f}," for value in values), 116)
    return "[\n" + "".join(f"    {row}\n" for row in rows) + "]"


def main() -> None:
    examples = lines(Path(__file__).with_name("examples.txt"))
    vectors = SentenceTransformer(MODEL).encode([line[2:] for line in examples], normalize_embeddings=True)
    is_on_customs = np.array([line.startswith("+") for line in examples])
    classifier = LogisticRegression(C=4, max_iter=1000)
    print(f"cross-validated accuracy {cross_val_score(classifier, vectors, is_on_customs, cv=5).mean():.3f}")
    classifier.fit(vectors, is_on_customs)
    FILE.write_text(
        "# What search knows of queries' vectors. `python -m benches.search.fit` writes it from model-labelled texts.\n"
        "# A logistic model of whether a text is about customs.\n"
        f"bias = {classifier.intercept_[0]:.4f}\nweights = {listed(classifier.coef_[0])}\n"
        "# The mean of the texts that are.\n"
        f"mean = {listed(vectors[is_on_customs].mean(axis=0))}\n"
    )


if __name__ == "__main__":
    main()
