"""The steps of tfcgnn-prepare."""

import argparse
import shlex
import tempfile
from pathlib import Path

from tfcgnn.cli import console, data_source
from tfcgnn.data import prepared
from tfcgnn.errors import InputError
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.storage import DRAFT, remove


def run_preparation(arguments: argparse.Namespace) -> int:
    data_source.check_one_source(arguments)
    recipe, out = GraphRecipe(data_source.settings_of(arguments, {})), arguments.out
    _check_destination(out, arguments.overwrite)
    collection = data_source.collection_of(arguments, recipe.settings)

    from tfcgnn.data.preparation import write_prepared

    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    for leftover in out.glob(f"{DRAFT}*"):  # of a command that was killed
        remove(leftover)
    try:
        with console.resource_errors(), tempfile.TemporaryDirectory(prefix=DRAFT, dir=out) as draft:
            builder = data_source.builder_for(recipe)
            skipped = write_prepared(
                Path(draft), collection, recipe, builder, arguments.skip_invalid
            )
            _move_in(Path(draft), out)
    finally:
        if is_new and not any(out.iterdir()):
            out.rmdir()
    if skipped:
        console.say(f"Left out {len(skipped):,} faulty rows, which {prepared.MANIFEST} lists.")
    console.say(f"Wrote {len(collection.entries) - len(skipped):,} graphs.")
    console.say(f"Next: tfcgnn-train {shlex.quote(str(out))} --out DIR")
    return 0


def _check_destination(out: Path, overwrite: bool) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give a folder as --out.")
    if prepared.is_prepared(out):
        if not overwrite:
            raise InputError(
                f"{out} holds prepared data. Choose another --out, or add --overwrite."
            )
    elif any(out.glob("[!.]*")):
        raise InputError(f"{out} holds other files. Give a new or empty folder as --out.")


def _move_in(draft: Path, out: Path) -> None:
    """The manifest goes last, and its checksums refuse any mixture of old files and new."""
    written = sorted(draft.iterdir(), key=lambda path: path.name == prepared.MANIFEST)
    for path in written:
        path.replace(out / path.name)
    for shard in set(out.glob(prepared.SHARDS)) - {out / path.name for path in written}:
        shard.unlink()
