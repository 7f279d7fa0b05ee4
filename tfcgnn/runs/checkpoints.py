"""All that a run needs to go on after an epoch, in one file that holds no code."""

import dataclasses
import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from tfcgnn.errors import InputError, warn
from tfcgnn.readers import files
from tfcgnn.runs.folder import CHECKPOINTS, HISTORY
from tfcgnn.storage import write_bytes

_KEPT = 2


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    history: list[dict[str, float]]
    best_weights: bytes  # the content of weights.npz
    names: list[str] | None  # of the variables; format 1 has none, and goes by their order
    layout: list[str]  # the type and shape of each
    values: bytes  # joined, as a zip member for each would take as long as a small epoch

    @classmethod
    def of(cls, variables: Mapping[str, Any], history: list[dict[str, float]], best: bytes) -> Self:
        values = b"".join(variable.numpy().tobytes() for variable in variables.values())
        return cls(history, best, list(variables), _layout(variables.values()), values)

    def check(self, variables: Mapping[str, Any], is_all: bool = False) -> None:
        stored = dict(zip(self.names or variables, self.layout, strict=False))
        given = dict(zip(variables, _layout(variables.values()), strict=True))
        if not given.items() <= stored.items() or (is_all and len(given) != len(self.layout)):
            raise InputError("the checkpoint is of another model. Start again with --overwrite.")

    def restore(self, variables: Mapping[str, Any]) -> None:
        names = self.names or list(variables)
        self.check(variables, is_all=True)
        stream = io.BytesIO(self.values)
        for variable in (variables[name] for name in names):
            content = stream.read(variable.shape.num_elements() * variable.dtype.size)
            variable.assign(
                np.frombuffer(content, variable.dtype.as_numpy_dtype).reshape(variable.shape)
            )

    def to_bytes(self) -> bytes:
        index = json.dumps(
            {"history": self.history, "names": self.names, "layout": self.layout}
        ).encode()
        parts = {"index": index, "best_weights": self.best_weights, "values": self.values}
        arrays: dict[str, Any] = {
            name: np.frombuffer(part, np.uint8) for name, part in parts.items()
        }
        np.savez(stream := io.BytesIO(), **arrays)
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with files.library_errors("a checkpoint"):  # the zip file's checksums show any damage
            stored = np.load(io.BytesIO(content), allow_pickle=False)
            files.check_archive(stored.zip)
            index = json.loads(stored["index"].tobytes())
            best, values = stored["best_weights"].tobytes(), stored["values"].tobytes()
            return cls(index["history"], best, index.get("names"), index["layout"], values)

    def write(self, folder: Path) -> None:
        (folder / CHECKPOINTS).mkdir(exist_ok=True)
        epoch = len(self.history)
        write_bytes(folder / CHECKPOINTS / f"epoch-{epoch}.npz", self.to_bytes())
        for number, path in _stored(folder):
            if number <= epoch - _KEPT:
                path.unlink()


def _layout(variables: Iterable[Any]) -> list[str]:
    return [f"{variable.dtype.name}{variable.shape.as_list()}" for variable in variables]


def _stored(folder: Path) -> list[tuple[int, Path]]:
    """The epochs and their files, from the last."""
    numbers = {path: path.stem[6:] for path in (folder / CHECKPOINTS).glob("epoch-*.npz")}
    return sorted(((int(n), path) for path, n in numbers.items() if n.isdecimal()), reverse=True)


def last_checkpoint(folder: Path) -> Checkpoint | None:
    """The newest one that is whole, or None if the run had not finished an epoch."""
    stored = _stored(folder)
    for _, path in stored:
        try:
            return Checkpoint.from_bytes(files.read_bytes(path))
        except InputError:
            warn(f"{path} is damaged, and is passed over.")
    if stored or (folder / HISTORY).exists():
        raise InputError(
            f"{folder / CHECKPOINTS} has no checkpoint that is whole, so the run cannot be "
            "resumed. Restore one from a copy, or start again with --overwrite."
        )
    return None
