"""The baseline: MANGO's retrieval, which is the nearest assertions by cosine."""

from collections.abc import Sequence

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
LEAST_COSINE = 0.5
Vectors = NDArray[np.float32]


class Embedder:
    def __init__(self) -> None:
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self.tokenizer.no_padding()
        self.model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))

    def one(self, text: str) -> Vectors:
        ids = np.array([self.tokenizer.encode(text).ids])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        pooled = self.model.run(None, feed)[0][0].mean(axis=0)
        return np.asarray(pooled / np.linalg.norm(pooled), dtype=np.float32)

    def many(self, texts: Sequence[str]) -> Vectors:
        return np.stack([self.one(text) for text in texts])


def nearest(vectors: Vectors, query: Vectors, top: int, least: float) -> list[int]:
    cosines = vectors @ query
    best = np.argpartition(-cosines, top)[:top]
    return [int(row) for row in best[np.argsort(-cosines[best])] if cosines[row] > least]
