"""Graphs that were built before, found by the content of their sources and by the settings.

An entry holds a run of sources, as a file for each would be slow. The sources' own hashes decide
where a run ends, so that adding, removing or changing one leaves the other entries valid.
"""

import contextlib
import hashlib
import importlib.metadata
import itertools
import json
import pickle
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from tfcgnn.data.building import Builder, Built, builder_of
from tfcgnn.errors import InputError, warn
from tfcgnn.graphs.arrays import arrays_in, rebuilt
from tfcgnn.graphs.crystals.crystal import Crystal, Sites
from tfcgnn.graphs.indexing import cut
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers import files
from tfcgnn.readers.molecules.sources import molecules_in
from tfcgnn.readers.node_kind import MOLECULES
from tfcgnn.storage import atomic

MAX_BYTES = 4 * 2**30
_MEAN_RUN, _LONGEST_RUN = 256, 2048
_LIBRARIES = ("gemmi", "pymatgen", "ase", "rdkit", "numpy", "scipy")


def cache_folder() -> Path:
    return platformdirs.user_cache_path("tfcgnn") / "graphs"


def _digest(source: Any) -> bytes:
    if not isinstance(source, Path):
        return hashlib.sha256(pickle.dumps(source)).digest()  # only hashed, and never loaded
    digest = hashlib.sha256(repr(source.name).encode())  # the name decides the format
    with contextlib.suppress(OSError):  # the reader reports it, and failures are not stored
        if source.stat().st_size <= files.MAX_DATA_BYTES:
            digest.update(hashlib.sha256(source.read_bytes()).digest())
    return digest.digest()


def _runs(digests: Sequence[bytes]) -> Iterator[slice]:
    start = 0
    for end, digest in enumerate(digests, 1):
        is_cut = int.from_bytes(digest[:4]) % _MEAN_RUN == 0
        if is_cut or end - start == _LONGEST_RUN or end == len(digests):
            yield slice(start, end)
            start = end


def _maker_key(recipe: GraphRecipe) -> bytes:
    """Covers all that decides a graph but its source: the settings, our code and the libraries."""
    package = Path(__file__).parent.parent
    patterns = ("graphs/**/*.py", "readers/**/*.py", "models/*/family.py")
    code = sorted(path for pattern in patterns for path in package.glob(pattern))
    versions = [importlib.metadata.version(name) for name in _LIBRARIES]
    described = repr((recipe.key, versions)).encode()
    return hashlib.sha256(described + b"".join(map(Path.read_bytes, code))).digest()


def builder_for(recipe: GraphRecipe) -> Builder:
    # The key could not cover the code of a family from outside the package.
    is_ours = type(recipe.family).__module__.startswith("tfcgnn.")
    is_cached = recipe.settings.runtime.cache and is_ours
    return GraphCache(recipe) if is_cached else builder_of(recipe, recipe.node_kind)


class GraphCache:
    """A `Builder`. Entries appear atomically, so runs can share them."""

    def __init__(self, recipe: GraphRecipe) -> None:
        self._recipe = recipe
        self._key = _maker_key(recipe)
        self._folder = cache_folder()
        self._is_writable = True
        self._build = builder_of(recipe, recipe.node_kind)
        atom = Crystal(3 * np.eye(3), np.zeros((1, 3)), Sites.ordered(np.ones(1)))
        (self._model,) = recipe(molecules_in("C") if recipe.node_kind == MOLECULES else [atom])

    def __call__(self, sources: Sequence[Any]) -> Iterator[Built]:
        digests = [_digest(source) for source in sources]
        runs = list(_runs(digests))
        keys = [hashlib.sha256(self._key + b"".join(digests[run])).hexdigest() for run in runs]
        stored = {path.stem for path in self._entries()}
        absent = [sources[run] for run, key in zip(runs, keys, strict=True) if key not in stored]
        fresh = self._build([*itertools.chain(*absent)])
        for run, key in zip(runs, keys, strict=True):
            path, some = self._folder / f"{key}.npz", sources[run]
            if key in stored and (found := self._read(path)):
                for source, built in zip(some, found, strict=True):
                    yield from [built] if built.outcomes else self._build([source])
                continue
            made = self._build(some) if key in stored else fresh
            built_now = list(itertools.islice(made, len(some)))
            pairs = zip(some, digests[run], strict=True)
            # A file that changed in the meantime must not be stored under its old hash.
            if all(_digest(source) == old for source, old in pairs if isinstance(source, Path)):
                self._write(path, built_now)
            yield from built_now
        next(fresh, None)  # lets the workers and the progress bar finish
        if absent:
            self._drop_least_recently_used()

    def _entries(self) -> list[Path]:
        with contextlib.suppress(OSError):
            return list(self._folder.glob("*.npz"))
        return []

    def _read(self, path: Path) -> list[Built] | None:
        """None for an entry that is damaged, which the zip file's checksums show, or gone."""
        with contextlib.suppress(InputError), files.library_errors("a cache entry"):
            with np.load(path, allow_pickle=False) as entry:
                key, listed = json.loads(entry["index"].tobytes())
                columns = [
                    cut(entry[f"arr_{index}"], np.append(0, lengths.cumsum()))
                    for index, lengths in enumerate(entry["lengths"])
                ]
            graphs = rebuilt(self._model, iter(columns))
            found = [Built([next(graphs) for _ in range(count)], notes) for count, notes in listed]
            with contextlib.suppress(OSError):
                path.touch()
            return found if key == path.stem else None
        return None

    def _write(self, path: Path, built: list[Built]) -> None:
        sound = [
            [] if any(isinstance(o, InputError) for o in b.outcomes) else b.outcomes for b in built
        ]
        columns = list(zip(*map(arrays_in, itertools.chain(*sound)), strict=True))
        listed = [(len(graphs), one.notes) for graphs, one in zip(sound, built, strict=True)]
        if not (columns and self._is_writable):
            return
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with atomic(path) as draft:
                np.savez(
                    draft,
                    *map(np.concatenate, columns),
                    lengths=[[len(array) for array in column] for column in columns],
                    index=np.frombuffer(json.dumps([path.stem, listed]).encode(), np.uint8),
                )
        except OSError as error:
            self._is_writable = False
            warn(f"{self._folder}: graphs cannot be cached ({error.strerror}). Going on without.")

    def _drop_least_recently_used(self) -> None:
        with contextlib.suppress(OSError):  # another run may be doing the same
            total = 0
            for path in sorted(self._entries(), key=lambda path: -path.stat().st_mtime):
                total += path.stat().st_size
                if total > MAX_BYTES:
                    path.unlink()
