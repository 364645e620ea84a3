"""PyTorch's side of the NLI benchmark: reads tab-separated pairs on stdin, prints readings and timings as JSON."""

import json
import sys
import time

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

BATCH = 32
LABELS = ["contradiction", "entailment", "neutral"]


def main() -> None:
    pairs = [line.rstrip("\n").split("\t") for line in sys.stdin]
    tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
    model = AutoModelForSequenceClassification.from_pretrained(sys.argv[1]).eval()
    ids = {label.lower(): index for index, label in model.config.id2label.items()}

    def read(indices: list[int]) -> list[list[float]]:
        premises, hypotheses = [pairs[i][0] for i in indices], [pairs[i][1] for i in indices]
        inputs = tokenizer(premises, hypotheses, padding=True, truncation=True, max_length=256, return_tensors="pt")
        with torch.inference_mode():
            rows: list[list[float]] = model(**inputs).logits.log_softmax(-1).tolist()
        return [[row[ids[label]] for label in LABELS] for row in rows]

    # Sorting by length keeps PyTorch's padding small.
    order = sorted(range(len(pairs)), key=lambda index: sum(map(len, pairs[index])))
    read(order[:1])
    readings: dict[int, list[float]] = {}
    started, cpu_started = time.perf_counter(), time.process_time()
    for start in range(0, len(order), BATCH):
        batch = order[start : start + BATCH]
        readings.update(zip(batch, read(batch), strict=True))
    timings = {"seconds": time.perf_counter() - started, "cpu_seconds": time.process_time() - cpu_started}
    print(json.dumps({**timings, "readings": [readings[index] for index in range(len(pairs))]}))


if __name__ == "__main__":
    main()
