"""An SD file as a table: a row for each molecule, and a column for each data item."""

import re
from pathlib import Path

from tfcgnn.errors import InputError
from tfcgnn.readers import files
from tfcgnn.readers.molecules.sources import records_in
from tfcgnn.readers.structures import formats
from tfcgnn.readers.structures.folders import stem
from tfcgnn.readers.tables.table import ID_NAMES, Table, check_size, checked_table, key

BLOCKS = "mol block"
_ITEM = re.compile(r"^>[^<\n]*<([^>\n]+)>.*\n((?:[^>\n].*\n?|>[^<\n]*\n)*)", re.MULTILINE)


def sdf_table(path: Path) -> Table:
    """The ids are an item that is named so, else the titles if they differ, else the positions."""
    with files.located(path):
        records = dict(records_in(formats.structure_text(path, formats.MOLFILE)))
        if not records:
            raise InputError("it is empty. Give a molecule.")
        parts = [record.partition(f"\n{formats.MOL_END}") for record in records.values()]
        items = [dict(_ITEM.findall(rest)) for _, _, rest in parts]
        names = dict.fromkeys(name for own in items for name in own)
        check_size(len(items), len(names))
    columns = [(name.strip(), [own.get(name, "").strip() for own in items]) for name in names]
    if not any(key(name) in ID_NAMES for name in names):
        titles = [record.partition("\n")[0].strip() for record in records.values()]
        numbered = [f"{stem(path.name)}#{index}" for index in range(len(titles))]
        columns.append(("id", titles if len({*titles} - {""}) == len(titles) else numbered))
    columns.append((BLOCKS, [f"{block}{end}\n" for block, end, _ in parts]))
    return checked_table(str(path), columns, [f"{path}, line {line}" for line in records])
