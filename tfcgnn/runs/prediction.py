"""From inputs to predictions, a part at a time, so that memory does not grow with their number."""

import collections
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from tfcgnn.data.dataset import Built, DataSet
from tfcgnn.data.reading import has_table, is_typed_smiles, read_inputs
from tfcgnn.errors import InputError, listed, warn
from tfcgnn.graphs.arrays import arrays_in
from tfcgnn.graphs.crystals.elements import HEAVIEST, symbol
from tfcgnn.readers.layouts.data_sets import tables_in
from tfcgnn.readers.layouts.tabular import TableOptions
from tfcgnn.readers.tables.features import values_of
from tfcgnn.runs.config import NOVELTY, RunConfig
from tfcgnn.runs.folder import files_of
from tfcgnn.runs.hull import Hull
from tfcgnn.runs.stored import StoredModel

_BYTES_AT_ONCE = 2**21  # of the graphs' arrays, which is some 25,000 to 90,000 edges
_MOST_DRAWN = 9


class Part(NamedTuple):
    ids: list[str]
    graphs: list[Any]
    features: dict[str, np.ndarray]


@dataclasses.dataclass(frozen=True)
class Wanted:
    """The flags of tfcgnn-predict that say what to give."""

    embeddings: bool = False
    sites: bool = False
    explain: bool = False
    plot: Path | None = None
    hull: Hull | None = None

    def of(self, config: RunConfig) -> Self:
        """A model that has only site targets gives those without being asked."""
        sites = self.sites or not (config.targets or self.embeddings)
        if sites and not config.site_targets:
            raise InputError("the model has no site target. Train one with --site-target.")
        if self.explain and (config.own_model or not config.targets):
            raise InputError(
                "--explain needs a preset's model, with a target for whole structures."
            )
        if (self.embeddings or self.hull) and (sites or self.explain):
            flag = "--hull" if self.hull else "--embeddings"
            raise InputError(f"{flag} gives a row for each input, not each site. Ask apart.")
        if self.plot and not (sites or self.explain):
            raise InputError("--plot draws what --sites or --explain gives. Add one of them.")
        if self.plot and self.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"{self.plot}: --plot must end in .png, .svg or .pdf.")
        return dataclasses.replace(self, sites=sites)


def inputs_for(config: RunConfig, inputs: Any, options: TableOptions | None = None) -> DataSet:
    return read_inputs(inputs, options, config.node_kind, [one.name for one in config.features])


def parts_of(
    data: DataSet,
    configs: Sequence[RunConfig],
    on_problem: Callable[[str], None],
    is_cut: bool = True,
) -> Iterator[Part]:
    """The graphs in order, in one or more runs of bounded size. The rest go to `on_problem`."""
    first = configs[0]
    features, faults = values_of(data.cells, first.features)
    waiting: list[Built] = []
    total = 0

    def part() -> Part:
        rows = [built.row for built in waiting]
        own = {name: values[rows] for name, values in features.items()}
        return Part([built.id for built in waiting], [built.graph for built in waiting], own)

    for built in _warning_of_new_labels(data.stream(first.recipe), configs):
        if isinstance(built.graph, InputError) or built.row in faults:
            on_problem(
                str(built.graph) if isinstance(built.graph, InputError) else faults[built.row]
            )
            continue
        size = sum(array.nbytes for array in arrays_in(built.graph))
        is_full = len(waiting) == first.settings.training.prediction_batch_size
        if is_cut and waiting and (is_full or total + size > _BYTES_AT_ONCE):
            yield part()
            waiting, total = [], 0
        waiting.append(built)
        total += size
    yield part()


def predictions(
    models: Sequence[StoredModel], data: DataSet, wanted: Wanted, on_problem: Callable[[str], None]
) -> Iterator[pd.DataFrame]:
    def tables() -> Iterator[pd.DataFrame]:
        table_of = None
        for part in parts_of(data, [model.config for model in models], on_problem):
            if not part.ids:
                raise InputError("there is nothing to predict.")
            from tfcgnn.runs.predictor import Predictor  # TensorFlow, only now that it is needed

            table_of = table_of or Predictor(models).tabulator(wanted)
            yield table_of(part)

    return completed(tables(), data, models[0].config, wanted)


def completed(
    tables: Iterable[pd.DataFrame], data: DataSet, config: RunConfig, wanted: Wanted
) -> Iterator[pd.DataFrame]:
    """Passes the tables on, and then warns of what they show as a whole."""
    novel: list[str] = []
    for table in _drawn(tables, data, config, wanted):
        if config.settings.training.intervals and NOVELTY in table:
            novel += table["id"][table[NOVELTY] > 1].tolist()
        yield table
    if novel:
        warn(
            f"do not trust the predictions for {listed(novel, 3)}: a novelty above 1 means that "
            "the training data has little like it."
        )
    if wanted.hull:
        wanted.hull.warn()


def _drawn(
    tables: Iterable[pd.DataFrame], data: DataSet, config: RunConfig, wanted: Wanted
) -> Iterator[pd.DataFrame]:
    """Passes the tables on, and then draws the first structures if a plot is wanted."""
    first: list[pd.DataFrame] = []
    for table in tables:
        if wanted.plot and len(first) <= _MOST_DRAWN:
            first += [rows for _, rows in table.groupby((table["site"] == 0).cumsum())]
        yield table
    if wanted.plot and first:
        from tfcgnn.runs.site_plots import draw_sites

        if len(first) > _MOST_DRAWN:
            warn(f"only the first {_MOST_DRAWN} structures are drawn.")
        shares = [f"{name}_share" for name in config.outputs * wanted.explain]
        own = [target.name for target in config.site_targets * wanted.sites]
        draw_sites(wanted.plot, data, first[:_MOST_DRAWN], own + shares)


def check_not_an_input(
    out: Path, given: Sequence[str | Path], data: DataSet, models: Sequence[StoredModel]
) -> None:
    if not out.exists():
        return
    inputs = [Path(one) for one in given if not is_typed_smiles(one, data.node_kind)]
    used = [*inputs, *(entry.source for entry in data.entries if isinstance(entry.source, Path))]
    used += [path for model in models for path in files_of(model.folder)]
    used += [model.references for model in models if model.references]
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
    kind = configs[0].node_kind
    seen = {label for config in configs for label in config.vocabulary.labels}
    holders = collections.defaultdict(list)
    for built in stream:
        if seen and kind.labels != "degrees" and not isinstance(built.graph, InputError):
            words = [
                symbol(label)
                if kind.has_elements and 0 < label <= HEAVIEST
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
