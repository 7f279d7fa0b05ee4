from tfcgnn.readers.structures.folders import FileIndex, passed_over, structure_files


def fill(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_each_visible_file_is_either_a_structure_or_passed_over(tmp_path):
    fill(tmp_path, "10.cif", "2.cif", "a/POSCAR", "a/INCAR", "b.pdb", ".hidden", "a/b/deep.txt")
    assert structure_files(tmp_path) == [
        tmp_path / name for name in ("2.cif", "10.cif", "a/POSCAR")
    ]
    assert passed_over(tmp_path) == [tmp_path / "a/INCAR", tmp_path / "b.pdb"]


def test_an_id_written_as_a_float_finds_the_file_of_the_whole_number(tmp_path):
    fill(tmp_path, "1.cif", "2.cif", "2.0.cif", "120.vasp", "9007199254740992.cif")
    index = FileIndex(tmp_path)
    found = {
        "1.000000000000000000e+00": ["1.cif"],
        "1.0": ["1.cif"],
        "1.2e+02": ["120.vasp"],
        "2.0": ["2.0.cif"],
        **{name: [] for name in ("1.5", "01", "1.0e999", "9007199254740993.0")},
    }
    assert {name: [path.name for path in index.matches(name)] for name in found} == found


def test_an_id_means_a_calculations_by_products_only_if_there_is_nothing_else(tmp_path):
    fill(tmp_path, "a/POSCAR", "a/vasprun.xml", "a.out", "b/vasprun.xml", "c.cif", "c.data")
    fill(tmp_path, "POSCAR", "POSCAR.out")
    index = FileIndex(tmp_path)
    assert index.matches("POSCAR") == [tmp_path / "POSCAR"]
    found = [index.find(name)[0] for name in ("a", "b", "c", "c.data")]
    assert found == [tmp_path / name for name in ("a/POSCAR", "b/vasprun.xml", "c.cif", "c.data")]
