"""A stand-in embedder that costs almost nothing: the default one's word vectors, without its transformer."""

import shutil
from pathlib import Path

EMBEDDER = "Xenova/all-MiniLM-L6-v2"


def write_model(folder: Path) -> Path:
    import onnx
    from huggingface_hub import hf_hub_download

    folder.mkdir()
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(hf_hub_download(EMBEDDER, name), folder / name)
    real = onnx.load(hf_hub_download(EMBEDDER, "onnx/model.onnx"))
    words = next(table for table in real.graph.initializer if "word_embeddings" in table.name)
    lookup = onnx.helper.make_node("Gather", [words.name, "input_ids"], [real.graph.output[0].name])
    graph = onnx.helper.make_graph([lookup], "word vectors", real.graph.input, real.graph.output[:1], [words])
    model = onnx.helper.make_model(graph, opset_imports=real.opset_import, ir_version=real.ir_version)
    onnx.save(model, folder / "model.onnx")
    return folder
