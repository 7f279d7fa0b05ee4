import io
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd

import tfcgnn
from tests.support import AWKWARD_NAME, binary, predict
from tfcgnn.runs.predictor import Predictor


def table(text):
    return pd.read_csv(io.StringIO(text), dtype={"id": str})


def test_the_output_is_csv_in_input_order_at_full_precision_without_noise(run, cif_folder):
    paths = [cif_folder / "NaCl.cif", cif_folder / "BaO.cif"]
    code = "import sys; from tfcgnn.cli.predict import main; sys.exit(main())"
    done = subprocess.run(
        [sys.executable, "-c", code, run, *paths], capture_output=True, text=True, check=True
    )
    assert done.stderr == ""
    printed, expected = table(done.stdout), tfcgnn.load(run).predict(paths)
    assert printed.columns.tolist() == ["id", "energy", AWKWARD_NAME]
    assert printed["id"].tolist() == ["NaCl", "BaO"]
    np.testing.assert_array_equal(printed["energy"].astype(np.float32), expected["energy"])


def test_it_predicts_what_it_can_and_names_the_rest(run, tmp_path, capsys):
    for name, cation in (("10", "Na"), ("007", "Au"), ("=1+1", "K")):
        binary(cation, "Cl").to(str(tmp_path / f"{name}.cif"))
    (tmp_path / "bad.cif").write_text("data_x")
    (tmp_path / "split.json").write_text("{}")
    assert predict(run, tmp_path, tmp_path / "gone.cif") == 1
    printed = capsys.readouterr()
    assert table(printed.out)["id"].tolist() == ["007", "10", "'=1+1"]
    first, second, passed_over, third = printed.err.splitlines()
    assert "passed over 1 file" in passed_over
    assert "split.json" in passed_over
    assert "bad.cif" in first
    assert "gone.cif: there is no such file" in second
    assert "never held Au" in third
    assert "007" in third


def test_files_of_one_name_go_by_their_paths_and_out_is_not_overwritten(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a").mkdir()
    binary("Na", "Cl").to("a/POSCAR")
    shutil.copytree("a", "b")
    assert predict(run, ".", "--out", "out.csv") == 0
    assert predict(run, "a", "--out", "out.csv") == 1
    assert pd.read_csv("out.csv")["id"].tolist() == ["a/POSCAR", "b/POSCAR"]


def test_ids_are_printed_in_utf_8_whatever_the_locale(run, tmp_path, monkeypatch):
    binary("Na", "Cl").to(str(tmp_path / "塩.cif"))
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    assert predict(run, tmp_path / "塩.cif") == 0
    assert table(sys.stdout.buffer.getvalue().decode())["id"].tolist() == ["塩"]


def test_rows_are_written_in_parts_that_are_cut_by_size(run, cif_folder, monkeypatch, capsys):
    expected, sizes, tabled = tfcgnn.load(run).predict(cif_folder), [], Predictor.table

    def watched(self, part, *others):
        sizes.append((len(part.ids), capsys.readouterr().out.count("\n")))
        return tabled(self, part, *others)

    monkeypatch.setattr("tfcgnn.runs.prediction._BYTES_AT_ONCE", 3000)
    pd.testing.assert_frame_equal(tfcgnn.load(run).predict(cif_folder), expected, atol=1e-4)
    monkeypatch.setattr(Predictor, "table", watched)
    assert predict(run, cif_folder) == 0
    (first, _), (_, written), *_ = sizes
    assert 1 < first < 30
    assert written == first + 1
