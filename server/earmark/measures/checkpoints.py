"""Reads a PyTorch checkpoint without PyTorch, and without running anything in it."""

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np

_DTYPES = {
    "FloatStorage": "<f4",
    "HalfStorage": "<f2",
    "DoubleStorage": "<f8",
    "LongStorage": "<i8",
}


class _Ignored(dict[Any, Any]):
    """Stands in for whatever else was pickled, such as training settings."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def __setstate__(self, _: Any) -> None:
        pass


def _tensor(storage: Any, offset: int, shape: Any, strides: Any, *_: Any) -> Any:
    size = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage, offset * size, [n * size for n in strides])


class _Reader(pickle.Unpickler):
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._root = archive.namelist()[0].split("/")[0]
        super().__init__(archive.open(f"{self._root}/data.pkl"))

    def find_class(self, module: str, name: str) -> Any:
        known = {"OrderedDict": OrderedDict, "_rebuild_tensor_v2": _tensor, **_DTYPES}
        return known.get(name, _Ignored)

    def persistent_load(self, storage: Any) -> Any:
        dtype, key = storage[1:3]
        data = self._archive.read(f"{self._root}/data/{key}")
        return np.frombuffer(data, dtype if isinstance(dtype, str) else np.uint8)


def read_checkpoint(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        return _Reader(archive).load()
