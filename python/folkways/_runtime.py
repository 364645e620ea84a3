"""Points the native part at the library of the `onnxruntime` package."""

import importlib.util
import os
from pathlib import Path

LIBRARIES = ("libonnxruntime.so*", "libonnxruntime.*dylib", "onnxruntime.dll")


def use_installed_onnx_runtime() -> None:
    package = importlib.util.find_spec("onnxruntime")
    if package is not None and package.origin is not None:
        folder = Path(package.origin).parent / "capi"
        for library in (file for pattern in LIBRARIES for file in folder.glob(pattern)):
            os.environ.setdefault("ORT_DYLIB_PATH", str(library))
