"""Tables that programs wrote: JSON of every shape, and Parquet."""

import bz2
import json
import lzma

import ase.db
import numpy as np
import pandas as pd
import pytest

from tests.readers.data_set_samples import (
    DICTS,
    FRAME,
    IDS,
    POSCARS,
    STRUCTURE_FILES,
    STRUCTURES,
    VALUES,
    assert_right,
    read,
    written,
)
from tfcgnn import InputError
from tfcgnn.readers.layouts.data_sets import is_data_set, tables_in
from tfcgnn.readers.tables.targets import choose_targets, numeric_columns

RECORDS = json.loads(FRAME.to_json(orient="records", double_precision=15))
ORIENTS = ["records", "columns", "index", "split", "table"]


def jarvis(structure):
    return {
        "lattice_mat": structure.lattice.matrix.tolist(),
        "coords": structure.cart_coords.tolist(),
        "elements": [site.specie.symbol for site in structure],
        "cartesian": True,
    }


def optimade(structure):
    symbols = [site.specie.symbol for site in structure]
    return {
        "lattice_vectors": structure.lattice.matrix.tolist(),
        "cartesian_site_positions": structure.cart_coords.tolist(),
        "species_at_sites": symbols,
        "species": [{"name": s, "chemical_symbols": [s], "concentration": [1]} for s in symbols],
    }


def each(make):
    gaps = [record["gap"] for record in RECORDS]
    return [make(*row) for row in zip(IDS, STRUCTURES, gaps, strict=True)]


@pytest.mark.parametrize("orient", ORIENTS)
@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.assign(structure=POSCARS).set_axis([9, 4, 6]),
        FRAME.rename(columns={"structure": "relaxed"}).assign(a="x", b="y"),
        FRAME.drop(columns="structure"),
    ],
    ids=["dicts", "text and a shuffled index", "more columns than rows", "ids of files"],
)
def test_every_orient_of_pandas(tmp_path, frame, orient):
    frame.to_json(written(tmp_path, STRUCTURE_FILES) / "t.json", orient=orient)
    assert is_data_set(tmp_path / "t.json")
    assert_right(read(tmp_path / "t.json"))


@pytest.mark.parametrize("orient", ORIENTS[1:])
@pytest.mark.parametrize("columns", [["gap"], ["structure", "gap"], ["s", "gap", "a", "b"]])
def test_the_index_holds_the_ids(tmp_path, columns, orient):
    frame = FRAME.assign(s=DICTS, a="x", b="y").set_axis(IDS)[columns]
    frame.to_json(written(tmp_path, STRUCTURE_FILES) / "t.json", orient=orient)
    assert_right(read(tmp_path / "t.json"))


REPLIES = {
    "JARVIS": each(lambda n, s, gap: {"jid": n, "atoms": jarvis(s), "target": gap or "na"}),
    "Materials Project": {"data": RECORDS, "meta": {"total_doc": 3}, "errors": []},
    "its older API": {"valid_response": True, "response": RECORDS},
    "a wrapper of any name": {"version": 2, "materials": RECORDS},
    "two wrappers": {"result": {"count": 3, "records": RECORDS}},
    "OPTIMADE": {
        "data": each(lambda n, s, gap: {"id": n, "attributes": optimade(s) | {"_x_gap": gap}}),
        "included": [{"id": "a paper"}],
    },
    "flat OPTIMADE": {"data": each(lambda n, s, gap: optimade(s) | {"id": n, "gap": gap})},
    "records within records": each(
        lambda n, s, gap: {
            "id": n,
            "entry": {"structure": s.as_dict()},
            "pbe": gap and {"gap": gap},
        }
    ),
    "records by id": dict(each(lambda n, s, gap: (n, {"cell": s.as_dict(), "gap": gap}))),
    "structures by id": dict(
        each(lambda n, s, gap: (n, s.as_dict() | {"properties": {"gap": gap}}))
    ),
    "values by id": dict(each(lambda n, _, gap: (n, gap))),
    "lists by column": FRAME.to_dict("list"),
    "rows": FRAME.to_numpy().tolist(),
    "rows below a header": [list(FRAME), *FRAME.to_numpy().tolist()],
    "a field that is called sites": [record | {"sites": ["Li"]} for record in RECORDS],
    "the structure and its CIF": [record | {"cif": "\n" * 9 + "x\ny"} for record in RECORDS],
}


@pytest.mark.parametrize("form", REPLIES)
def test_every_shape_of_json(tmp_path, form):
    written(tmp_path, STRUCTURE_FILES | {"t.json": json.dumps(REPLIES[form])})
    assert is_data_set(tmp_path / "t.json")
    assert_right(read(tmp_path / "t.json"))
    (tmp_path / "t.json").rename(tmp_path / "id_prop.json")
    assert_right(read(tmp_path))


LINES = "".join(json.dumps(record) + "\r\n\r\n" for record in RECORDS).encode()
FILES = {
    "lines.jsonl": LINES,
    "lines.json": LINES,
    "lines.ndjson.xz": lzma.compress(LINES),
    "records.json.bz2": bz2.compress(json.dumps(RECORDS).encode()),
    "python-dicts.csv": FRAME.to_csv(),
    "text.parquet": FRAME.assign(structure=POSCARS).to_parquet(),
    "bytes.parquet": FRAME.assign(structure=[text.encode() for text in POSCARS]).to_parquet(),
    "shuffled.parquet": FRAME.assign(structure=POSCARS).set_axis([9, 4, 6]).to_parquet(),
    "indexed.parquet": FRAME.assign(structure=POSCARS).set_index("material_id").to_parquet(),
    "structs.parquet": FRAME.assign(structure=[*map(jarvis, STRUCTURES)]).to_parquet(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file(tmp_path, name):
    written(tmp_path, {name: FILES[name]})
    assert is_data_set(tmp_path / name)
    assert tables_in(tmp_path) == [tmp_path / name]
    assert_right(read(tmp_path / name))


def test_ase_s_json_database_has_values_too(tmp_path):
    with ase.db.connect(tmp_path / "t.json") as database:
        for structure, gap in zip(STRUCTURES, VALUES, strict=True):
            database.write(structure.to_ase_atoms(), **{} if np.isnan(gap) else {"gap": gap})
    assert not is_data_set(tmp_path / "t.json")
    assert_right(read(tmp_path / "t.json"), ["1", "2", "3"])


@pytest.mark.parametrize(
    "content",
    [
        DICTS[0],
        DICTS,
        jarvis(STRUCTURES[0]),
        {"data": {"id": "a", "attributes": optimade(STRUCTURES[0])}},
        {"structure": DICTS[0], "energy": 1.5, "adjustments": [{"value": 0.5}]},
        {"train": [0], "val": [1], "test": [2]},
        {"1": [0, 1], "2": [1, 0]},
    ],
    ids=[
        "pymatgen",
        "a list of those",
        "JARVIS",
        "OPTIMADE",
        "an entry",
        "a split",
        "atom_init.json",
    ],
)
def test_other_json_is_no_data_set(tmp_path, content):
    written(tmp_path, {"a.json": json.dumps(content)})
    assert not is_data_set(tmp_path / "a.json")
    assert not is_data_set(tmp_path)
    assert not tables_in(tmp_path)


def test_scores_in_a_folder_are_not_its_table(tmp_path):
    assert not tables_in(written(tmp_path, {"metrics.json": '{"test": {"mae": 0.1}}'}))


def test_a_spreadsheet_in_a_folder_is_taken_before_json(tmp_path):
    written(tmp_path, {"t.csv": FRAME.to_csv(), "id_prop.json": json.dumps(RECORDS[:1])})
    assert_right(read(tmp_path))


def test_a_field_within_a_field_goes_by_its_path_or_by_a_name_that_is_its_own(tmp_path):
    more = [r | {"pbe": {"e": r["gap"], "v": 1}, "hse": {"v": 2}} for r in RECORDS]
    collection = read(written(tmp_path, {"t.json": json.dumps(more)}) / "t.json")
    assert numeric_columns(collection.table) == ["gap", "pbe.e", "pbe.v", "hse.v"]
    assert_right(collection, target=["e"])
    with pytest.raises(InputError, match=r"The columns are: pbe\.v, hse\.v\."):
        choose_targets(collection.table, ["v"])


def test_lists_stay_as_they_are_and_are_never_the_default_target(tmp_path):
    moments = [[0.5] * len(structure) for structure in STRUCTURES]
    frame = FRAME.assign(structure=POSCARS, moments=moments)
    written(tmp_path, {"t.json": frame.to_json(), "t.parquet": frame.to_parquet()})
    written(tmp_path, {"t.csv": frame.to_csv()})
    arrays = frame.assign(moments=[*map(np.array, moments)])
    for source in (tmp_path / "t.json", tmp_path / "t.parquet", arrays):
        assert [*map(list, read(source).table.columns["moments"])] == moments
        assert_right(read(source))
    assert read(tmp_path / "t.csv").table.columns["moments"] == [*map(str, moments)]
    with pytest.raises(InputError, match="no values to learn"):
        choose_targets(read(arrays.drop(columns="gap")).table, [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"train": RECORDS, "test": RECORDS}, r"several lists of records \(train, test\)"),
        ({"structure": DICTS, "gap": [1, 2]}, "differ in length"),
        ([{"initial": DICTS[0], "final": DICTS[0]}], "initial, final all hold structures"),
        ([{f"c{column}": 1 for column in range(16_385)}], "more than 16,384 columns"),
        ([{f"c{row % 16_000}": 1} for row in range(20_000)], "more than 200,000,000 cells"),
        ({"data": []}, "not a table in JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_json_that_is_no_one_table_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"t\.json: .*{cause}"):
        read(written(tmp_path, {"t.json": json.dumps(content)}) / "t.json")


def test_parquet_that_unfolds_past_the_limit_is_refused(tmp_path, monkeypatch):
    pd.DataFrame({"id": ["x" * 10_000] * 1000}).to_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr("tfcgnn.readers.files.check_unpacked_size.__defaults__", (2**20,))
    with pytest.raises(InputError, match="more than 1 MiB once decompressed"):
        read(tmp_path / "t.parquet")


def test_a_pickle_gets_a_conversion_that_works(tmp_path, monkeypatch):
    FRAME.assign(structure=pd.Series(STRUCTURES, dtype=object)).to_pickle(tmp_path / "t.pkl")
    assert is_data_set(tmp_path / "t.pkl")
    with pytest.raises(InputError, match="a pickle is not loaded") as refusal:
        read(tmp_path / "t.pkl")
    monkeypatch.chdir(tmp_path)
    exec(str(refusal.value).split("in Python: ")[1], {"pandas": pd})
    assert_right(read(tmp_path / "data.json"))
