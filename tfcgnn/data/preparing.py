"""The steps of preparing a data set: the checks, which need no TensorFlow, and its folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tfcgnn import safe_folders
from tfcgnn.data import prepared
from tfcgnn.data.dataset import DataSet
from tfcgnn.errors import InputError
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.settings.resolve import resolve
from tfcgnn.storage import remove


def prepare(
    data: DataSet, out: Path, changes: Mapping[str, Any], overwrite: bool, skip_invalid: bool
) -> dict[int, str]:
    """Writes the data set's graphs as records, and gives the rows that were left out."""
    settings = resolve({"preset": data.default_preset, **changes})
    recipe = GraphRecipe(settings, node_kind=data.node_kind)
    with safe_folders.locked(out):
        if prepared.is_prepared(out):
            if not overwrite:
                raise InputError(
                    f"{out} holds prepared data. Choose another --out, or add --overwrite."
                )
        elif any(out.glob("[!.]*")):
            raise InputError(f"{out} holds other files. Give a new or empty folder as --out.")
        data = data.with_scaffolds()  # as the records do not keep the molecules
        graphs = data.one_graph_each(recipe)

        from tfcgnn.data.record_writing import write_prepared

        remove(staging := safe_folders.staging(out))
        staging.mkdir()
        try:
            skipped = write_prepared(staging, data, graphs, recipe, skip_invalid)
            safe_folders.commit(out, out.glob(prepared.SHARDS))
        finally:
            remove(staging)
    return skipped
