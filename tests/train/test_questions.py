"""Site targets, shares, features, groups, logarithms, weights, folds and the report."""

import html.parser
import io
import itertools
import json

import ase.io
import numpy as np
import pandas as pd
import pytest
from pymatgen.core import Element, Structure

import tfcgnn
from tests.support import (
    ROOT,
    binary,
    predict,
    prepare,
    random_structure,
    request_of,
    session_of,
    train,
)
from tests.train.processes import assert_same_run
from tfcgnn.keras2 import tf, tfgnn

SMALL = {"width": 16, "blocks": 1, "edge_width": 16, "graph_width": 32, "batch_size": 32}
FLAGS = [word for name in SMALL for word in (f"--{name.replace('_', '-')}", SMALL[name])]
ELEMENTS = ("Li", "O", "Fe", "Ba")
HOSTILE = "<script>alert(1)</script>"


def site_terms(structure):
    """Of a site's own element, and of those of its four nearest neighbours."""
    shells = structure.get_all_neighbors(6)
    nearest = [sorted(shell, key=lambda other: other.nn_distance)[:4] for shell in shells]
    around = np.array([np.mean([other.specie.X for other in some]) for some in nearest])
    return around - np.array([site.specie.Z for site in structure]) / 30


@pytest.fixture(scope="module")
def crystals():
    return [random_structure(seed, 3 + seed % 3, ELEMENTS) for seed in range(150)]


@pytest.fixture(scope="module")
def table(tmp_path_factory, crystals):
    """Each crystal under two conditions, with a value for each site and one for the whole."""
    folder, rows = tmp_path_factory.mktemp("conditions"), []
    for (index, crystal), hot in itertools.product(enumerate(crystals), (0, 1)):
        terms, name = site_terms(crystal), f"{HOSTILE}{index}"
        kelvin, functional = 300 + 600 * hot + index % 7 * 20, ["PBE", "HSE06"][index // 2 % 2]
        moments = [None if site == index % 7 else round(term, 4) for site, term in enumerate(terms)]
        rows.append(
            {
                **{"id": name, "structure": crystal.to_json(), "T (K)": kelvin, "xc": functional},
                "rate": 10 ** (terms.mean() + kelvin / 600 + (functional == "PBE") / 2),
                "moment": str(moments) if index % 11 else "",
            }
        )
    pd.DataFrame(rows).to_csv(folder / "data.csv", index=False)
    return folder / "data.csv"


ROLES = ["--log-target", "rate", "--site-target", "moment", "--features", "t (k)", "xc"]
JOB = [*ROLES, *FLAGS, "--neighbours", 4, "--no-tensorboard"]


@pytest.fixture(scope="module")
def everything(tmp_path_factory, table):
    out = tmp_path_factory.mktemp("everything")
    assert train(table, "--out", out, *JOB, "--epochs", 60) == 0
    return out


def test_sites_features_and_a_logarithm_are_learned_together(everything, table):
    metrics, rows = json.loads((everything / "metrics.json").read_text()), pd.read_csv(table)
    assert metrics["test"]["rate"]["log10_mae"] < 0.08  # either feature alone spreads it by 0.25
    assert metrics["test"]["moment"]["mae"] < metrics["baseline"]["moment"]["mae"] / 4
    parts = json.loads((everything / "split.json").read_text()).values()
    assert sum(rows["id"][part].nunique() for part in parts) == rows["id"].nunique()

    tested = pd.read_csv(everything / "test_predictions.csv")
    assert set(tested["rate_true"].round(4)) <= set(rows["rate"].round(4))
    error = (tested["rate"] - tested["rate_true"]).abs().mean()
    assert metrics["test"]["rate"]["mae"] == pytest.approx(error, rel=1e-4)
    sites = pd.read_csv(everything / "test_site_predictions.csv")
    error = (sites["moment"] - sites["moment_true"]).abs().mean()
    assert metrics["test"]["moment"]["mae"] == pytest.approx(error, rel=1e-4)


def conditions(structures, kelvin=500, functional="pbe"):
    cells = pd.Series(structures, dtype=object)
    return pd.DataFrame({"structure": cells, "T (K)": kelvin, "xc": functional})


def test_site_predictions_follow_the_sites_and_are_served_alike(everything, crystals):
    trained, crystal = tfcgnn.load(everything), crystals[2]
    forms = [crystal, Structure.from_sites(crystal.sites[::-1]), crystal * (2, 1, 1)]
    found = trained.predict(conditions(forms), sites=True)
    assert list(found)[:4] == ["id", "site", "element", "moment"]
    assert found["element"].tolist() == [site.specie.symbol for form in forms for site in form]
    plain, backwards, doubled = (rows["moment"].to_numpy() for _, rows in found.groupby("id"))
    assert np.ptp(plain) > 0.5
    np.testing.assert_allclose(backwards[::-1], plain, atol=1e-5)
    np.testing.assert_allclose(doubled, plain.repeat(2), atol=1e-5)

    serve = session_of(everything / "serving" / "1")
    served = serve("structures", request_of(forms) | {"t_k": [500] * 3, "xc": ["PBE"] * 3})
    np.testing.assert_allclose(served["moment"][2], doubled, atol=1e-4)
    np.testing.assert_allclose(served["moment"][0], np.pad(plain, (0, len(plain))), atol=1e-4)
    rates = trained.predict(conditions(forms))["rate"]
    np.testing.assert_allclose(served["rate"], rates, rtol=1e-4)
    example = tfgnn.write_example(trained.graphs(conditions([crystal]))).SerializeToString()
    assert serve("serving_default", {"examples": [example]})["rate"] == pytest.approx(
        rates[0], 1e-4
    )
    with pytest.raises(tf.errors.InvalidArgumentError, match="must be one of HSE06, PBE"):
        serve("structures", request_of(forms[:1]) | {"t_k": [500], "xc": ["LDA"]})


def test_prediction_asks_for_the_features_by_name(everything, crystals):
    trained = tfcgnn.load(everything)
    for inputs, cause in [
        (crystals[0], r"needs T \(K\), xc beside each structure"),
        (conditions(crystals[:1]).drop(columns="xc"), "no column 'xc'"),
        (conditions(crystals[:1], functional="LDA"), "row 0: 'LDA' is not a category"),
        (conditions(crystals[:2], kelvin=[400, None]), "row 1: the feature .* is empty"),
    ]:
        with pytest.raises(tfcgnn.InputError, match=cause):
            trained.predict(inputs)
    with pytest.warns(tfcgnn.InputWarning, match="training only had 300 to 1020"):
        trained.predict(conditions(crystals[:1], kelvin=2000))


@pytest.mark.usefixtures("no_export")
def test_all_of_it_streams_pads_and_resumes(table, tmp_path, capsys):
    data, flags = tmp_path / "data", [*JOB, "--schedule", "constant", "--warmup", 0]
    assert train(table, "--out", tmp_path / "raw", *flags, "--epochs", 2) == 0
    assert prepare(table, "--out", data, "--neighbours", 4, "--features", "xc") == 0
    assert train(data, "--out", tmp_path / "run", *flags, "--epochs", 1, "--pad-batches") == 0
    assert train(data, "--out", tmp_path / "run", "--resume", "--features", "xc") == 1
    assert "features = " in capsys.readouterr().err
    assert train(data, "--out", tmp_path / "run", "--resume", "--epochs", 2) == 0
    assert_same_run(tmp_path / "run", tmp_path / "raw", 1e-2)


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def test_the_report_is_one_page_in_which_text_stays_text(everything):
    page, tested = (
        Page(everything / "report.html"),
        pd.read_csv(everything / "test_predictions.csv"),
    )
    assert "script" not in page.tags
    assert [link[:15] for link in page.links] == ["data:image/png;"] * 2
    worst = tested["id"][(tested["rate"] - tested["rate_true"]).abs().idxmax()]
    assert next(text for text in page.texts if text.startswith(HOSTILE)) == worst
    assert {"Boosting on composition", "By element", "By sites", *ELEMENTS} <= set(page.texts)


def test_shares_add_up_and_find_the_terms_of_a_sum_over_sites(crystals, tmp_path):
    terms = [site_terms(crystal) for crystal in crystals]
    frame = conditions(crystals)[["structure"]].assign(energy=[own.mean() for own in terms])
    trained = tfcgnn.fit(frame, neighbours=4, epochs=60, verbose=False, **SMALL)
    new = [random_structure(seed, 5, ELEMENTS) for seed in range(1005, 1035)]
    shares = trained.predict(new, explain=True)
    assert list(shares) == ["id", "site", "element", "energy_share", "energy_baseline"]
    totals = shares.groupby("id", sort=False).agg({"energy_share": "sum", "energy_baseline": "max"})
    np.testing.assert_allclose(totals.sum(axis=1), trained.predict(new)["energy"], atol=1e-5)
    assert np.corrcoef(shares["energy_share"], np.concatenate([*map(site_terms, new)]))[0, 1] > 0.9

    doubled = trained.predict(new[0] * (2, 1, 1), explain=True, plot=tmp_path / "shares.svg")
    np.testing.assert_allclose(
        doubled["energy_share"], shares["energy_share"][:5].repeat(2) / 2, atol=1e-5
    )
    assert "energy_share" in (tmp_path / "shares.svg").read_text()


@pytest.mark.filterwarnings("ignore::tfcgnn.InputWarning")
@pytest.mark.parametrize("name", ["ksets", "kgnn-classes", "distance-ensemble"])
def test_the_shares_of_sets_classes_and_ensembles_add_up(name, capsys):
    folder = ROOT / "tests" / "stored_runs"
    run, inputs = f"{folder}/format-1/{name}", f"{folder}/crystals.extxyz"
    assert predict(run, inputs, "--explain") == 0
    shares = pd.read_csv(io.StringIO(capsys.readouterr().out)).groupby("id")
    predicted = tfcgnn.load(run).predict(inputs)
    (column, *_) = [name[:-6] for name in shares.obj if name.endswith("_share")]
    totals = shares[f"{column}_share"].sum() + shares[f"{column}_baseline"].first()
    np.testing.assert_allclose(totals, predicted[column], atol=1e-5)
    assert shares[f"{column}_share"].std().min() > 0


def test_sites_of_one_class_may_differ_and_need_no_other_target(tmp_path):
    frames = []
    for index in range(20):
        atoms = (binary("Fe", "O") * (4, 1, 1)).scale_lattice(170 + index).to_ase_atoms()
        atoms.arrays["spin"] = np.array([1.0, 2, 5, 2, 0, 0, np.nan, 0])
        frames.append(atoms)
    ase.io.write(tmp_path / "spins.extxyz", frames)
    with pytest.warns(tfcgnn.InputWarning, match="identical"):
        trained = tfcgnn.fit(tmp_path / "spins.extxyz", site_target="spin", epochs=60, **SMALL)
    assert trained.predict(frames[0])["spin"].tolist() == pytest.approx([2] * 4 + [0] * 4, abs=0.1)


@pytest.mark.usefixtures("no_export")
def test_weighted_folds_by_a_column_are_one_model(cif_folder, tmp_path, capsys):
    rows = pd.read_csv(cif_folder / "targets.csv")[["id", "energy"]]
    rows["file"] = [cif_folder / f"{name}.cif" for name in rows["id"]]
    rows["anion"], rows["trust"] = np.arange(60) % 6, (np.arange(60) // 6 % 5 < 2) * 3
    rows["energy"] = np.where(rows["trust"], 5 + rows["anion"] / 100, -5)  # most are wrong
    rows.to_csv(tmp_path / "rows.csv", index=False)
    flags = ["--weights", "trust", "--group-by", "anion", "--folds", 2, "--epochs", 30, *FLAGS]
    assert train(tmp_path / "rows.csv", "--out", tmp_path / "run", *flags) == 0

    out_of_fold = pd.read_csv(tmp_path / "run" / "out_of_fold_predictions.csv")
    np.testing.assert_allclose(out_of_fold["energy_true"], rows["energy"])
    assert out_of_fold.groupby(rows["anion"])["fold"].nunique().max() == 1
    assert out_of_fold["energy"].min() > 4
    salt = binary("Na", "Cl")
    each = [tfcgnn.load(tmp_path / "run" / f"fold-{i}").predict(salt)["energy"] for i in (0, 1)]
    assert tfcgnn.load(tmp_path / "run").predict(salt)["energy"][0] == pytest.approx(np.mean(each))


@pytest.mark.usefixtures("no_export")
def test_the_last_lines_count_known_formulas_and_admit_a_loss(crystals, tmp_path, capsys):
    values = [np.mean([Element(site.specie.symbol).X for site in one]) for one in crystals]
    frame = conditions(crystals)[["structure"]].assign(energy=values)
    formulas = np.array([crystal.composition.reduced_formula for crystal in crystals])
    tfcgnn.fit(frame, out=tmp_path, epochs=1, learning_rate=1e-6, **SMALL)
    *_, counted, admitted = capsys.readouterr().out.splitlines()
    split = json.loads((tmp_path / "split.json").read_text())
    known = np.isin(formulas[split["test"]], formulas[split["train"]]).sum()
    assert counted.startswith(f"{known} of the 15 test rows have a formula")
    assert "loses to gradient boosting on composition alone" in admitted
