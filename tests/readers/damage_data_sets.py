"""Reads seeded mutations of every format of data set, under a cap on memory and time.

    python -m tests.readers.damage_data_sets MUTATIONS_OF_EACH [SEED]

It is a process of its own, so that the caps and any crash within a library stay its own.
"""

import collections
import contextlib
import faulthandler
import gzip
import io
import json
import random
import resource
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import ase.db
import ase.io
import numpy as np

from tests.readers import data_set_samples as samples
from tfcgnn import InputError
from tfcgnn.readers.layouts.data_sets import is_data_set
from tfcgnn.readers.tables.classes import classes_in
from tfcgnn.readers.tables.targets import choose_targets, numbers_in

SECONDS, MEMORY, LONGEST_MESSAGE = 20, 2 * 2**30, 1000
PIECES = [
    *(
        b"",
        b"\n",
        b" ",
        b",",
        b";",
        b"\t",
        b'"',
        b"#",
        b"[",
        b"{",
        b"-",
        b"0",
        b"9",
        b"\0",
        b"\xff",
    ),
    *(b"NA", b"1e999", b"99999999999", b"id", b"\xff\xff\xff\x7f", b"\n" * 9),
]
JSON_VALUES = [None, True, -1, 1e300, "", "x", [], {}, [[]], [{}], [1, None], {"data": {}}, {"": 1}]


def damaged_bytes(content, rng):
    content = content.encode() if isinstance(content, str) else content
    for _ in range(rng.randint(1, 3)):
        at, piece = rng.randrange(len(content) + 1), rng.choice(PIECES)
        removed = rng.choice([0, 1, len(piece), len(piece), len(piece), 8, 40, 9999])
        content = content[:at] + piece + content[at + removed :]
    return content


def damaged_json(content, rng):
    """Valid JSON of another shape, which gets further than broken syntax does."""
    root = [json.loads(content)]
    for _ in range(rng.randint(1, 2)):
        parent, place = root, 0
        while isinstance(child := parent[place], dict | list) and child and rng.random() < 0.75:
            parent, place = (
                child,
                rng.choice([*child] if isinstance(child, dict) else range(len(child))),
            )
        if parent is not root and rng.random() < 0.3:
            del parent[place]
        else:
            parent[place] = json.loads(json.dumps(rng.choice(JSON_VALUES)))
    return json.dumps(root[0])


def damaged(name, content, rng):
    if name.endswith(".json") and rng.random() < 0.7:
        return damaged_json(content, rng)
    if name.endswith((".zip", ".xlsx", ".npz")) and rng.random() < 0.6:  # with right checksums
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {inner: archive.read(inner) for inner in archive.namelist()}
        inner = rng.choice([*members])
        return samples.zipped(members | {inner: damaged_bytes(members[inner], rng)})
    return damaged_bytes(content, rng)


def formats(scratch):
    """For each, the file that is read, or the files of the folder that is."""
    frame = samples.FRAME
    with_text = frame.assign(structure=samples.POSCARS)
    with_text.to_excel(scratch / "t.xlsx")
    frames = [structure.to_ase_atoms() for structure in samples.STRUCTURES]
    with ase.db.connect(scratch / "t.db") as database:
        for atoms in frames:
            atoms.info = {"gap": 1.5}
            database.write(atoms, gap=1.5)
    ase.io.write(scratch / "t.extxyz", frames)
    single = {path.name: path.read_bytes() for path in sorted(scratch.iterdir())} | {
        "titled.csv": "Gaps, 2024, by PBE\n\n" + with_text.to_csv(),
        "dicts.csv.gz": gzip.compress(frame.to_csv(sep=";").encode(), mtime=0),
        "id_prop.csv": samples.ID_PROP,
        "id_prop.txt": "a x 1.5\n007 y 2\n",
        "t.jsonl": frame.to_json(orient="records", lines=True),
        "reply.json": json.dumps({"data": frame.to_dict("records"), "meta": {"count": 3}}),
        "lists.json": json.dumps(frame.to_dict("list")),
        "t.parquet": with_text.assign(more=[{"x": [1]}] * 3).to_parquet(compression=None),
        "t.zip": samples.zipped(samples.STRUCTURE_FILES | {"id_prop.csv": samples.ID_PROP}),
    }
    for orient in ("records", "columns", "index", "split", "table", "values"):
        single[f"{orient}.json"] = frame.to_json(orient=orient)
    packed = tuple(map(np.array, ([0, 1], [2, 1], [1, 1, 0, 1], [1, 0, 1])))
    graphs = {"a": ([0, 1], [[1], [0]]), "b": ([0, 1], ([[1], None], [[], [0]])), "c": packed}
    folders = {"TU": samples.TU_FILES, "original": samples.original_files(graphs)}
    return {name: {name: content} for name, content in single.items()} | folders


def outcome_of(path):
    try:
        is_data_set(path)
        table = samples.read(path).table
        for name in table.columns:
            for values_in in (numbers_in, classes_in):
                with contextlib.suppress(InputError):
                    values_in(table, name)
        choose_targets(table, ["label"] if "label" in table.columns else [])
    except InputError as error:
        assert str(path) in str(error) and len(str(error)) < LONGEST_MESSAGE, error
        assert "MemoryError" not in str(error), error
        return "refused"
    return "read"


def main(count, seed=0):
    warnings.simplefilter("ignore")
    outcomes = collections.defaultdict(collections.Counter)
    with tempfile.TemporaryDirectory() as scratch:
        all_formats = formats(Path(scratch))
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + MEMORY,) * 2)
        for form, contents in all_formats.items():
            folder = samples.written(Path(scratch, "in", form), samples.STRUCTURE_FILES | contents)
            path = folder / form if form in contents else folder
            assert outcome_of(path) == "read", form
            for number in range(count):
                rng = random.Random(f"{seed} {form} {number}")
                name = rng.choice([*contents])
                samples.written(folder, contents | {name: damaged(name, contents[name], rng)})
                faulthandler.dump_traceback_later(SECONDS, exit=True)
                try:
                    outcomes[form][outcome_of(path)] += 1
                except Exception as error:
                    error.add_note(f"mutation {number} of {form}")
                    raise
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
