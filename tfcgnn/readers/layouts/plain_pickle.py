"""Reads the pickled arrays of an .npz file as plain lists and numbers, without running its code.

The allowed NumPy names are bound to stand-ins, since the real ones trust what a pickle tells them
about the layout of memory.
"""

import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.readers import files


class _Dtype:
    def __init__(self, code: str, *_: Any) -> None:
        self.dtype = np.dtype("O" if str(code).startswith("O") else str(code))

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])

    def values(self, raw: str | bytes) -> np.ndarray:
        return np.frombuffer(raw.encode("latin1") if isinstance(raw, str) else raw, self.dtype)


class _Array(list[Any]):
    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, kind, fortran, content = state[-4:]
        if kind.dtype.hasobject:
            values = np.fromiter(content, object, len(content)).reshape(shape)
        else:
            values = kind.values(content).reshape(shape, order="F" if fortran else "C")
        if values.ndim > 1 and not values.size and len(values) > 100_000:
            raise ValueError("an empty array claims too many rows")
        self.extend(np.atleast_1d(values).tolist())


_ALLOWED = {
    ("numpy", "ndarray"): None,  # only ever an argument of _reconstruct
    ("numpy", "dtype"): _Dtype,
    ("numpy.core.multiarray", "_reconstruct"): lambda *_: _Array(),
    ("numpy.core.multiarray", "scalar"): lambda kind, raw: kind.values(raw).item(),
    ("_codecs", "encode"): lambda text, _: text.encode("latin1"),  # bytes, in protocol 2
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        try:
            return _ALLOWED[module.replace("numpy._core", "numpy.core"), name]
        except KeyError:
            raise InputError(
                f"it holds a pickled {module}.{name}, and only NumPy arrays, lists and numbers "
                "are loaded. Save the graphs as those."
            ) from None


def read_pickled_object(path: Path, name: str) -> Any:
    """The object that `np.savez(path, **{name: obj})` stored."""
    with files.located(path), files.library_errors(f"an .npz file with a '{name}'"):
        archive = zipfile.ZipFile(io.BytesIO(files.read_bytes(path)))
        files.check_archive(archive)
        with archive.open(f"{name}.npy") as member:
            np.lib.format.read_magic(member)
            np.lib.format.read_array_header_1_0(member)
            # latin1 reads Python 2's strings, and changes nothing for Python 3's.
            (content,) = _Unpickler(member, encoding="latin1").load()
        return content
