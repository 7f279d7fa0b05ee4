"""Titles and headers are told from rows, so that no row is lost and none is made up."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.readers.data_set_samples import (
    FRAME,
    ID_PROP,
    IDS,
    POSCARS,
    STRUCTURE_FILES,
    VALUES,
    assert_right,
    read,
    written,
)
from tfcgnn import InputError, InputWarning

pytestmark = pytest.mark.filterwarnings("error::tfcgnn.InputWarning")
WITH_TEXT = FRAME.assign(structure=POSCARS)
COMMAS = "# ref: A, B, C, D, E, F\n"
TABLES = {
    "a text column": "a,cubic,1.5\n007,cubic,\nmp-3,trigonal,-3e-5",
    "a text column that looks like a header": "a,atoms,1.5\n007,name,\nmp-3,cif,-3e-5",
    "a title and no header": "Band gaps\n" + ID_PROP,
    "structures and no header": WITH_TEXT.to_csv(header=False, index=False),
    "a title with commas": COMMAS + WITH_TEXT.to_csv(index=False),
    "a title with commas, and unknown names": COMMAS + "Sample,gap\n" + ID_PROP,
    "a title with commas, and no header": COMMAS + ID_PROP,
    "a title with commas, and an index": COMMAS + WITH_TEXT.to_csv(),
    "a title that looks like a header": "Name,J. Doe\nYear,2024\n\nid,gap\n" + ID_PROP,
    "a comment for a header": "# sample,gap\n" + ID_PROP,
    "a number for a name": "id,300\n" + ID_PROP,
    "Excel's separator line, and no header": "sep=,\n" + ID_PROP,
    "ids last, under an unknown name": "gap,sample\n1.5,a\n,007\n-3e-5,mp-3",
    "a Series": pd.Series(VALUES, IDS).to_csv(),
    "an index, and unknown names": pd.DataFrame({"sample": IDS, "gap": VALUES}).to_csv(),
}


@pytest.fixture
def folder(tmp_path):
    return written(tmp_path, STRUCTURE_FILES)


@pytest.mark.parametrize("form", TABLES)
def test_every_top_of_a_table_gives_the_same_data(folder, form):
    assert_right(read(written(folder, {"id_prop.csv": TABLES[form]})))


@pytest.mark.parametrize("missing", ["NA", "", "nan", "-", "None"])
def test_a_first_row_without_a_value_is_a_row(folder, missing):
    written(folder, {"id_prop.csv": f"a,{missing}\n007,2.5\nmp-3,3.5"})
    assert_right(read(folder), values=[np.nan, 2.5, 3.5])


@pytest.mark.parametrize(
    "text",
    ["a\n007", "a,metal\n007,oxide", "a,failed\n007,1"]
    + [f"gone{rest}\na{rest}" for rest in (",NA,1", ",metal", ",cubic,1", ".cif")]
    + ["gone,NaCl,1.5\na,KCl,2", "gone,NaCl,\na,KCl,2", "gone,NA\na,2", "gone\na,2"],
)
def test_a_first_row_is_kept_whatever_is_wrong_with_it(folder, text):
    collection = read(written(folder, {"id_prop.csv": text}))
    assert [e.id for e in collection.entries] == [row.split(",")[0] for row in text.split("\n")]


@pytest.mark.parametrize("top", ["sample,formula,300", "Gaps, by PBE, in eV\nsample,formula,gap"])
def test_a_header_that_could_be_a_row_gets_a_warning(folder, top):
    written(folder, {"t.csv": top + "\na,X,1.5\n007,Y,\nmp-3,Z,-3e-5"})
    with pytest.warns(InputWarning, match=r"line \d is taken as the header"):
        assert_right(read(folder))


def test_a_sheet_of_notes_before_the_table_is_passed_over(folder):
    with pd.ExcelWriter(folder / "t.xlsx") as book:
        pd.DataFrame({"Band gaps": ["Made with PBE"]}).to_excel(book, sheet_name="x", index=False)
        WITH_TEXT.to_excel(book, sheet_name="gaps")
    with pytest.warns(InputWarning, match="only 'gaps' is read"):
        assert_right(read(folder))


def test_what_numpy_saves(tmp_path):
    written(tmp_path, {f"{row}.vasp": text for row, text in enumerate(POSCARS, start=1)})
    for name, separator in [("id_prop.csv", ","), ("id_prop.txt", " ")]:
        np.savetxt(tmp_path / name, np.c_[[1, 2, 3], VALUES], delimiter=separator)
        assert_right(read(tmp_path / name), [f"{row:.18e}" for row in (1, 2, 3)])


def test_an_index_that_fits_the_files_as_well_as_the_ids_do_is_refused(tmp_path):
    written(tmp_path, {f"{row}.vasp": text for row, text in enumerate(POSCARS)})
    pd.DataFrame({"sample": [2, 0, 1], "gap": VALUES}).to_csv(tmp_path / "t.csv")
    with pytest.raises(InputError, match="both its first column and 'sample' name structure"):
        read(tmp_path)


def test_a_structure_can_have_several_rows(folder):
    collection = read(written(folder, {"t.csv": "id,kelvin,kappa\na,300,6\na,600,3.1"}))
    assert [entry.source for entry in collection.entries] == [folder / "a.vasp"] * 2


def test_an_open_quotation_mark_swallows_no_rows(folder):
    with pytest.raises(InputError, match="line 2 opens a quotation mark"):
        read(written(folder, {"t.csv": 'id,gap,note\na,1,"5 cm\n007,2,x'}))


CELLS = st.sampled_from(["1.5", "-2", "", "NA", "cubic", "name", "cif", "x y", "a"])


@settings(max_examples=150)
@given(
    rows=st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=3, max_size=3),
    title=st.sampled_from(["", "Band gaps\n", COMMAS, "# by A\n\n# in 2024\n"]),
    header=st.sampled_from([[], ["id", "p", "q", "r"], ["Sample", "p", "q", "r"]]),
    separator=st.sampled_from(",;\t"),
)
def test_the_rows_that_were_written_are_read(folder, rows, title, header, separator):
    text = io.StringIO()
    body = [[name, *row] for name, row in zip(IDS, rows, strict=True)]
    csv.writer(text, delimiter=separator).writerows([header, *body])
    collection = read(written(folder, {"t.csv": title + text.getvalue()}))
    assert [entry.id for entry in collection.entries] == IDS
    columns = [list(cells) for cells in zip(*rows, strict=True) if any(cells)]
    assert [cells for cells in collection.table.columns.values() if any(cells)] == columns
