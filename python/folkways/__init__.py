"""Distils cultural knowledge out of language models. Everything starts from a `Dataset`."""

from folkways import _runtime
from folkways._dataset import Dataset
from folkways._errors import CapReached, Error, InputError
from folkways._native import __version__
from folkways._results import Hit, Hits, Report, Table

__all__ = ["CapReached", "Dataset", "Error", "Hit", "Hits", "InputError", "Report", "Table", "__version__"]

_runtime.use_installed_onnx_runtime()
