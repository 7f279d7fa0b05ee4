from tests.support import ROOT
from tfcgnn.cli.inspect import main


def test_it_prints_the_contents_and_neighbours_and_draws(tmp_path, capsys):
    paths = [str(ROOT / "examples" / name) for name in ("NaCl.cif", "SrTiO3.vasp", "gone.cif")]
    assert main([*paths, "--plot", str(tmp_path / "graphs.svg")]) == 1
    printed = capsys.readouterr()
    assert "NaCl: Na4 Cl4\n  sites: 8 (2 distinct), bonds: 96" in printed.out
    assert "1 Ti <- 8 Sr, 6 O (sites 0 0 0 0 0 0 0 0 2 2 3 3 4 4)" in printed.out
    assert "gone.cif: there is no such file" in printed.err
    assert "SrTiO3: Sr1 Ti1 O3" in (tmp_path / "graphs.svg").read_text()


def test_it_shows_the_weights_of_fading_neighbours(tmp_path, capsys):
    plot = tmp_path / "graphs.svg"
    assert (
        main([str(ROOT / "examples/NaCl.cif"), "--preset", "cgnn-smooth", "--plot", str(plot)]) == 0
    )
    # The reach is 1.25 (1 + sqrt(2)) / 2 bonds, so the second shell weighs 0.1128.
    first, second = capsys.readouterr().out.splitlines()[2:4]
    assert "0 Na <- 6 Cl at 2.82 angstrom, weight 1.00" in first
    assert "12 Na at 3.99 angstrom, weight 0.11" in second
    assert "<!-- 1.35 -->" in plot.read_text()


def test_it_summarises_a_data_set(cif_folder, capsys):
    assert main([str(cif_folder)]) == 0
    printed = capsys.readouterr().out
    for fact in (
        "60 crystals",
        "elements (16)",
        "Cl:10",
        "2 to 2",
        "without neighbours",
        "15 empty",
    ):
        assert fact in printed
