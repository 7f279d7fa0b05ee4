"""Files in which ASE keeps structures together with their values."""

from pathlib import Path
from typing import Any

import pandas as pd

from tfcgnn.errors import InputError
from tfcgnn.readers import files
from tfcgnn.readers.structures import formats
from tfcgnn.readers.structures.folders import stem


def xyz_frame(path: Path) -> pd.DataFrame:
    text = formats.unix_lines(formats.structure_text(path, formats.XYZ))
    with files.library_errors(formats.XYZ.name):
        frames = formats.read_frames(text)
    results = [getattr(atoms.calc, "results", {}) for atoms in frames]
    values = [atoms.info | result for atoms, result in zip(frames, results, strict=True)]
    return _atoms_frame(frames, values, [f"{stem(path.name)}#{i}" for i in range(len(frames))])


def database_frame(path: Path) -> pd.DataFrame:
    import ase.db  # it takes a while to load, and most data sets never need it

    with files.library_errors("an ASE database"):
        if not path.stat().st_size:  # ASE would write a new database into it
            raise InputError("it is empty. Give a database with structures.")
        database = ase.db.connect(path.absolute(), type="db", use_lock_file=False)
        rows = list(database.select(include_data=False))
        values = [
            row.key_value_pairs | ({"energy": row.energy} if "energy" in row else {})
            for row in rows
        ]
        return _atoms_frame([row.toatoms() for row in rows], values, [row.id for row in rows])


def _atoms_frame(frames: list[Any], values: list[dict[str, Any]], ids: list[Any]) -> pd.DataFrame:
    scalars = [
        {name: value for name, value in row.items() if pd.api.types.is_scalar(value)}
        for row in values
    ]
    frame = pd.DataFrame(scalars, pd.Index(ids, dtype=object), dtype=object)
    frame["structure"] = pd.Series(frames, frame.index, dtype=object)
    return frame
