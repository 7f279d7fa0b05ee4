"""The folder that tfcgnn-prepare writes: all of it but the records, which need TensorFlow."""

import dataclasses
import hashlib
import io
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from tfcgnn.errors import InputError
from tfcgnn.graphs.indexing import cut
from tfcgnn.readers import files
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.readers.radii import radii_by_number
from tfcgnn.readers.tables.table import Table
from tfcgnn.safe_folders import whole
from tfcgnn.settings.resolve import Settings
from tfcgnn.settings.stored import graph_settings

MANIFEST = "manifest.json"
SCHEMA = "graph_schema.pbtxt"
TABLE = "table.json"
INDEX = "index.npy"
SITES = "sites.npy"  # each row's number of sites, and then the node of each site of each row
SHARD = "graphs-{:05}.tfrecord"
SHARDS = "graphs-*.tfrecord"
# For each row: where its record's data lies, and the digest of its graph. A skipped row has zeros.
INDEX_ROW = np.dtype([("shard", "<i4"), ("offset", "<i8"), ("length", "<i8"), ("digest", "<u8")])


@dataclasses.dataclass(frozen=True)
class Shards:
    paths: list[Path]
    index: np.ndarray
    sites: Path | None  # format 1 has none

    def node_of_site(self) -> list[np.ndarray]:
        if self.sites is None:
            raise InputError(
                f"{self.paths[0].parent} was prepared without the places of its sites, which "
                "site targets need. Run tfcgnn-prepare again."
            )
        counts, nodes = np.split(np.load(self.sites, allow_pickle=False), [len(self.index)])
        return cut(nodes, np.append(0, counts.cumsum()))


@dataclasses.dataclass(frozen=True)
class Prepared:
    ids: list[str]
    table: Table
    node_kind: NodeKind
    class_column: str | None
    skipped: dict[int, str]
    shards: Shards
    settings: Settings[Any]
    radii: np.ndarray


def is_prepared(folder: Path) -> bool:
    marks = [whole(folder) / name for name in (MANIFEST, SCHEMA, INDEX, SHARD.format(0))]
    return sum(mark.is_file() for mark in marks) > 1  # so that a missing one is reported as such


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_prepared(folder: Path) -> Prepared:
    folder = whole(folder)
    manifest = files.read_json(folder / MANIFEST)
    with files.located(folder), files.library_errors("prepared data"):
        settings = graph_settings(manifest)
        shards = [SHARD.format(number) for number in range(manifest["shards"])]
        sites = [SITES] if SITES in manifest["sha256"] else []
        for name in (TABLE, INDEX, *sites, *shards):
            if not (folder / name).is_file() or checksum(folder / name) != manifest["sha256"][name]:
                raise InputError(
                    f"{name} is missing, cut short or changed. "
                    "Copy it again, or run tfcgnn-prepare again."
                )
        table = files.read_json(folder / TABLE)
        index = np.load(io.BytesIO(files.read_bytes(folder / INDEX)), allow_pickle=False)
        places = [f"{folder}, row {row}" for row in range(len(index))]
        return Prepared(
            table["ids"],
            Table(str(folder), table["columns"], places, table["separator"]),
            TypeAdapter(NodeKind).validate_python(manifest["node_kind"]),
            manifest["class_column"],
            {int(row): problem for row, problem in manifest["skipped"].items()},
            Shards(
                [folder / name for name in shards],
                index.astype(INDEX_ROW),
                folder / SITES if sites else None,
            ),
            settings,
            radii_by_number(manifest["radii"]),
        )
