"""From inputs to predictions, a part at a time, so that memory does not grow with their number."""

import collections
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from tfcgnn.data.dataset import Built, DataSet
from tfcgnn.data.reading import has_table
from tfcgnn.errors import InputError, listed, warn
from tfcgnn.graphs.arrays import arrays_in
from tfcgnn.graphs.crystals.elements import HEAVIEST, symbol
from tfcgnn.readers.layouts.data_sets import tables_in
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.folder import files_of
from tfcgnn.runs.stored import StoredModel

_ENTRIES_AT_ONCE = 2**18  # of the graphs' arrays, which is some 70,000 edges


def parts_of(
    data: DataSet, configs: Sequence[RunConfig], on_problem: Callable[[str], None]
) -> Iterator[list[Built]]:
    """The graphs in order, in runs of bounded size. What has none goes to `on_problem`."""
    first = configs[0]
    part: list[Built] = []
    total = 0
    for built in _warning_of_new_labels(data.stream(first.recipe), configs):
        if isinstance(built.graph, InputError):
            on_problem(str(built.graph))
            continue
        size = sum(array.size for array in arrays_in(built.graph))
        is_full = len(part) == first.settings.training.prediction_batch_size
        if part and (is_full or total + size > _ENTRIES_AT_ONCE):
            yield part
            part, total = [], 0
        part.append(built)
        total += size
    if part:
        yield part


def predictions(
    models: Sequence[StoredModel], data: DataSet, on_problem: Callable[[str], None], **options: bool
) -> Iterator[pd.DataFrame]:
    """TensorFlow is only loaded once there is something to predict."""
    predictor = None
    for part in parts_of(data, [model.config for model in models], on_problem):
        from tfcgnn.runs.predictor import Predictor

        predictor = predictor or Predictor(models)
        yield predictor.table(part, **options)
    if predictor is None:
        raise InputError("there is nothing to predict.")


def check_not_an_input(
    out: Path, inputs: Sequence[Path], data: DataSet, models: Sequence[StoredModel]
) -> None:
    if not out.exists():
        return
    used = [*inputs, *(entry.source for entry in data.entries if isinstance(entry.source, Path))]
    used += [path for model in models for path in files_of(model.folder)]
    for folder in filter(Path.is_dir, inputs):
        labels = [
            p for p in tables_in(folder) if p.name.lower().startswith(("targets.", "id_prop."))
        ]
        used += folder.rglob("*") if has_table(folder) else labels
    if any(path.exists() and out.samefile(path) for path in used):
        raise InputError(f"{out} is one of the inputs, or part of the model. Choose another --out.")


def _warning_of_new_labels(
    stream: Iterable[Built], configs: Sequence[RunConfig]
) -> Iterator[Built]:
    kind = configs[0].node_kind.labels
    seen = {label for config in configs for label in config.vocabulary.labels}
    holders = collections.defaultdict(list)
    for built in stream:
        if seen and kind != "degrees" and not isinstance(built.graph, InputError):
            words = [
                symbol(label)
                if kind == "elements" and label <= HEAVIEST
                else "some of their labels"
                for label in sorted(set(built.graph.labels.tolist()) - seen)
            ]
            for word in dict.fromkeys(words):
                holders[word].append(built.id)
        yield built
    for word, names in holders.items():
        warn(
            f"do not trust the predictions for {listed(names, 3)}: "
            f"the training data never held {word}."
        )
