"""How well a score tells true statements from the same statements about the wrong culture."""

import numpy as np
from sklearn.metrics import roc_auc_score

from benches.harness import table
from benches.verify.fit import Embedder, Matrix
from benches.verify.statements import swapped_pairs
from benches.verify.trial import Trial

RESAMPLES = 2000


def area(pairs: Matrix) -> float:
    return float(roc_auc_score([1, 0] * len(pairs), pairs.ravel()))


def row(name: str, pairs: Matrix) -> list[object]:
    """`pairs` holds the scores of a true and a swapped statement in each row. The interval resamples whole rows."""
    chance = np.random.default_rng(0)
    low, high = np.percentile([area(chance.choice(pairs, len(pairs))) for _ in range(RESAMPLES)], [2.5, 97.5])
    ordered = (np.sign(pairs[:, 0] - pairs[:, 1]).mean() + 1) / 2
    return [name, len(pairs), f"{area(pairs):.2f} ({low:.2f} to {high:.2f})", f"{ordered:.0%}"]


def correctness(trial: Trial) -> None:
    auc(trial, "correctness")


def confidence(trial: Trial) -> None:
    auc(trial, "confidence")


def auc(trial: Trial, check: str) -> None:
    pairs = trial.sample(swapped_pairs(trial.bench.data("blend.jsonl")))
    trial.make(statement for pair in pairs for statement in (pair.true, pair.swapped))
    report = trial.verify("--checks", check, "--no-explanations", *trial.model_flags).result
    scores = trial.scores()
    scored = np.array(
        [[scores[each.text].get(check) for each in (pair.true, pair.swapped)] for pair in pairs], dtype=float
    )
    scored = scored[~np.isnan(scored).any(axis=1)]

    embedder = Embedder()
    answers = embedder.vectors([pair.answer for pair in pairs])
    cultures = [[pair.true.culture for pair in pairs], [pair.swapped.culture for pair in pairs]]
    cosines = np.stack([(answers * embedder.vectors(names)).sum(axis=1) for names in cultures], axis=1)
    basis = "votes" if report["by_votes"] > report["by_token_probabilities"] else "token probabilities"
    table(
        ["score", "pairs", "AUC (95% interval)", "true above swapped"],
        [
            row("baseline: any score that ignores the culture", np.zeros((len(pairs), 2))),
            row("baseline: MiniLM cosine of the answer and the culture's name", cosines),
            row(f"`{report['verifier']}`, {basis}", scored),
        ],
    )
