"""Files that list molecules, as tables: SDF with a column for each data item, and SMILES."""

import re
from pathlib import Path

from tfcgnn.errors import InputError
from tfcgnn.readers import files
from tfcgnn.readers.layouts.tabular import tells_rows_apart
from tfcgnn.readers.molecules.sources import records_in
from tfcgnn.readers.structures import formats
from tfcgnn.readers.structures.folders import stem
from tfcgnn.readers.tables.table import (
    ID_NAMES,
    Table,
    check_size,
    checked_table,
    has_usual_name,
    key,
)

IDS, BLOCKS = "mol id", "mol block"
_ITEM = re.compile(r"^>[^<\n]*<([^>\n]+)>.*\n((?:[^>\n].*\n?|>[^<\n]*\n)*)", re.MULTILINE)


def sdf_table(path: Path) -> Table:
    """The ids are the first that all differ of an item named so, the titles and the positions."""
    with files.located(path):
        records = dict(records_in(formats.structure_text(path, formats.MOLFILE)))
        if not records:
            raise InputError("it is empty. Give a molecule.")
        parts = [record.partition(f"\n{formats.MOL_END}") for record in records.values()]
        for line, (_, _, rest) in zip(records, parts, strict=True):
            if f"\n{formats.MOL_END}" in rest:
                raise InputError(
                    f"the record at line {line} holds two molecules. End each with $$$$."
                )
        items = [dict(_ITEM.findall(rest)) for _, _, rest in parts]
        names = dict.fromkeys(name for own in items for name in own)
        check_size(len(items), len(names))
    columns = [(name.strip(), [own.get(name, "").strip() for own in items]) for name in names]
    titles = [record.partition("\n")[0].strip() for record in records.values()]
    named = [cells for usual in ID_NAMES for name, cells in columns if key(name) == usual]
    numbered = [f"{stem(path.name)}#{index}" for index in range(len(titles))]
    ids = next(filter(tells_rows_apart, [*named, titles]), numbered)
    columns = [(name, cells) for name, cells in columns if cells is not ids] + [(IDS, ids)]
    columns.append((BLOCKS, [f"{block}{end}\n" for block, end, _ in parts]))
    return checked_table(str(path), columns, [f"{path}, line {line}" for line in records])


def smiles_table(path: Path, encoding: str) -> Table | None:
    """A SMILES on each line, and perhaps a name. None if it has a header, as other tables do."""
    with files.located(path):
        lines = files.decoded(files.read_bytes(path), encoding).splitlines()
    rows = {number: line.split(None, 1) for number, line in enumerate(lines, 1) if line.strip()}
    if not rows or has_usual_name(re.split(r"[\s,;]+", lines[min(rows) - 1])):
        return None
    smiles, names = zip(*([*row, ""][:2] for row in rows.values()), strict=True)
    columns = [("smiles", list(smiles)), ("name", [name.strip() for name in names])]
    return checked_table(str(path), columns, [f"{path}, line {number}" for number in rows])
