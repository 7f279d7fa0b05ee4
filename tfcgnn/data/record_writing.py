"""Writes a data set as sharded TFRecords, holding only a few of its graphs at a time."""

import dataclasses
import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tfcgnn import __version__
from tfcgnn.data import prepared
from tfcgnn.data.dataset import DataSet, rows_to_skip
from tfcgnn.data.site_labels import as_text, site_columns
from tfcgnn.errors import InputError, warn
from tfcgnn.graph_schema.writing import serialized_graphs
from tfcgnn.graphs.arrays import graph_digest
from tfcgnn.keras2 import resource_errors, tf, tfgnn
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.radii import radii_by_symbol
from tfcgnn.readers.tables.table import Table
from tfcgnn.readers.tables.targets import numbers_in, numeric_columns
from tfcgnn.settings.stored import FORMAT_VERSION
from tfcgnn.storage import write_json

SHARD_RECORDS = 10_000
_AT_ONCE = 500
_HEADER, _FOOTER = 12, 4  # bytes around a record's data: its length, and two checksums


@resource_errors()
def write_prepared(
    folder: Path, data: DataSet, graphs: Iterable[Any], recipe: GraphRecipe, skip_invalid: bool
) -> dict[int, str]:
    """Fills an empty folder, and returns the rows that were left out."""
    ids, table = data.ids, _plain_columns(data.cells)
    context = _context(table) | {"id": _encoded(ids)}
    index = np.zeros(len(ids), prepared.INDEX_ROW)
    faults: dict[int, str] = {}
    site_counts, nodes = np.zeros(len(ids), np.int32), io.BytesIO()

    def sound_graphs() -> Iterator[tuple[int, Any]]:
        for row, graph in enumerate(graphs):
            if isinstance(graph, InputError):
                faults[row] = str(graph)
            else:
                index["digest"][row] = graph_digest(graph)
                site_counts[row] = len(graph.node_of_site)
                nodes.write(graph.node_of_site.astype(np.int32).tobytes())
                yield row, graph

    def records(pairs: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, bytes]]:
        while some := dict(itertools.islice(pairs, _AT_ONCE)):
            merged = recipe.tensor(list(some.values()))
            features = {name: cells[list(some)] for name, cells in context.items()}
            yield from zip(some, serialized_graphs(merged, features), strict=True)

    shards = _write_shards(folder, records(sound_graphs()), index)
    skipped = rows_to_skip([faults], len(ids), skip_invalid)
    schema = recipe.schema()
    for name, cells in context.items():
        schema.context.features[name].dtype = tf.as_dtype(cells.dtype).as_datatype_enum
    tfgnn.write_schema(schema, str(folder / prepared.SCHEMA))
    np.save(folder / prepared.INDEX, index)
    np.save(
        folder / prepared.SITES, np.append(site_counts, np.frombuffer(nodes.getvalue(), np.int32))
    )
    lists = {
        name: texts
        for name, cells in (site_columns(data) | data.cells.columns).items()
        if name and name not in table.columns and (texts := as_text(cells))
    }
    content = {"ids": ids, "columns": table.columns | lists, "separator": table.separator}
    write_json(folder / prepared.TABLE, content, indent=None)
    manifest = {
        "format_version": FORMAT_VERSION,
        "tfcgnn_version": __version__,
        "settings": recipe.settings.of_preset_and_graphs(),
        "node_kind": dataclasses.asdict(data.node_kind),
        "class_column": data.class_column,
        "shards": shards,
        "sha256": {path.name: prepared.checksum(path) for path in sorted(folder.iterdir())},
        "skipped": skipped,
        "radii": radii_by_symbol(recipe.radii),
    }
    write_json(folder / prepared.MANIFEST, manifest)
    return skipped


def _write_shards(folder: Path, records: Iterator[tuple[int, bytes]], index: np.ndarray) -> int:
    count = 0
    for first in records:
        with tf.io.TFRecordWriter(str(folder / prepared.SHARD.format(count))) as writer:
            offset = _HEADER
            for row, record in itertools.chain(
                [first], itertools.islice(records, SHARD_RECORDS - 1)
            ):
                writer.write(record)
                index[row] = count, offset, len(record), index["digest"][row]
                offset += len(record) + _FOOTER + _HEADER
        count += 1
    return count


def _plain_columns(table: Table) -> Table:
    """Without the columns that hold further structures, which cannot be targets."""
    columns = {
        name: cells
        for name, cells in table.columns.items()
        if name and all(isinstance(cell, str) and "\n" not in cell for cell in cells)
    }
    return dataclasses.replace(table, columns=columns)


def _encoded(texts: list[str]) -> np.ndarray:
    return np.array([text.encode() for text in texts], object)


def _context(table: Table) -> dict[str, np.ndarray]:
    """Each column as numbers, with NaN for an empty cell, or else as text."""
    features = {name: _encoded(cells) for name, cells in table.columns.items()}
    for name in numeric_columns(table):
        try:
            values, bad_cells = numbers_in(table, name)
            if bad_cells:
                raise InputError(next(iter(bad_cells.values())))
            features[name] = values.astype(np.float32)
        except InputError as error:
            warn(f"{error} The records hold it as text.")
    return features
