"""The figures of a `materials` card, and the time to screen 10,000 candidates.

    python benchmarks/screening.py mp-large RUN --candidates mp-substituted/test.extxyz

RUN is the --out of its training script, which has the split and the test predictions.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import ase.io
import numpy as np
import pandas as pd
from materials_data import MODULI, TARGETS, read_table, references_in
from pymatgen.core import Composition

import tfcgnn
from tfcgnn.readers.tables.references import formula_of, read_references
from tfcgnn.runs.hull import Hull

ENERGY = TARGETS[0]
TEXTBOOK = {
    **{"Diamond": 66, "Si": 149, "Ge": 32, "NaCl": 22862, "LiF": 1138, "MgO": 1265, "CaF2": 2741},
    **{"GaAs": 2534, "GaN": 804, "ZnO": 2133, "ZnS": 10695, "SiC": 8062, "Al2O3": 1143},
    **{"Rutile": 2657, "SrTiO3": 5229, "Fe": 13, "Cu": 30, "Al": 134, "W": 91, "Au": 81},
}
# The first that fits a crystal's elements names it.
CHEMISTRY = {
    "Oxides": "O",
    "Halides": "F Cl Br I",
    "Chalcogenides": "S Se Te",
    "Pnictides": "N P As",
    "Hydrides, borides and carbides": "H B C",
}
CANDIDATES, NEAR = 10_000, 0.05


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def by_chemistry(tested: pd.DataFrame, formulas: pd.Series) -> None:
    def named(formula: str) -> str:
        own = {element.symbol for element in Composition(formula)}
        fitting = (name for name, members in CHEMISTRY.items() if own & set(members.split()))
        return next(fitting, "Metals and the rest")

    def scale(name: str, values: pd.Series) -> pd.Series:
        return np.log10(values) if name in MODULI else values

    errors = pd.DataFrame(
        {name: scale(name, tested[name]) - scale(name, tested[f"{name}_true"]) for name in TARGETS}
    ).abs()
    for groups in (formulas.map(named), (tested["novelty"] > 1).map("Novel: {}".format)):
        for name, own in errors.groupby(groups.to_numpy()):
            row(name, f"{len(own):,}", *(f"{own[target].mean():.3f}" for target in TARGETS))
    widths = tested[f"{ENERGY}_upper"] - tested[f"{ENERGY}_lower"]
    print("MAE by quarter of width:", errors[ENERGY].groupby(pd.qcut(widths, 4)).mean().tolist())


def textbook(model: object, table: pd.DataFrame, split: dict[str, list[int]]) -> None:
    for name, number in TEXTBOOK.items():
        (index,) = table.index[table["id"] == f"mp-{number}"]
        known, found = table.loc[index], model.predict(table["structure"][index]).iloc[0]
        cells = [
            f"{found[target]:.{digits}f} ({known[target]:.{digits}f})".replace("nan", "none")
            for target, digits in zip(TARGETS, (2, 2, 0, 0), strict=True)
        ]
        row(name, f"mp-{number}", "Yes" if index in split["train"] else "No", *cells)


def stability(table: pd.DataFrame, tested: pd.DataFrame, rows: list[int]) -> None:
    """Predicted and true energies, both against the references without any test formula."""
    others = references_in(table[~table["formula"].isin(table["formula"][rows])])
    hull = Hull(ENERGY, read_references(others, "utf-8", ENERGY))
    known = tested.assign(formula=table["formula"][rows].to_numpy()).dropna(subset=f"{ENERGY}_true")
    formulas = [formula_of(Composition(text).get_el_amt_dict()) for text in known["formula"]]
    floors = np.array([-hull.placed("", formula, 0.0)[0] for formula in formulas])
    for limit in (0, NEAR):
        called, stable = (known[name] - floors <= limit for name in (ENERGY, f"{ENERGY}_true"))
        hits = (called & stable).sum()
        shares = stable.mean(), hits / called.sum(), hits / stable.sum()
        row(f"At most {limit}", f"{len(known):,}", *(f"{share:.1%}" for share in shares))


def unrelaxed(model: object, table: pd.DataFrame, path: Path, train: list[int]) -> None:
    """Their older energies are moved to today's scale by a shift for each element."""
    both = table.loc[train].dropna(subset=[ENERGY, "formation_energy_2019"])
    frames = ase.io.read(path, ":")

    def shares(crystals: object) -> np.ndarray:
        return np.array([np.bincount(one.numbers, minlength=119) / len(one) for one in crystals])

    gaps = both[ENERGY] - both["formation_energy_2019"]
    shifts = np.linalg.lstsq(shares(both["structure"]), gaps)[0]
    print(
        f"The shifts leave {np.abs(shares(both['structure']) @ shifts - gaps).mean():.3f} eV/atom"
    )
    found = model.predict(frames)
    for name, moved in ((ENERGY, shares(frames) @ shifts), ("band_gap", 0)):
        true = np.array([frame.info[name] for frame in frames]) + moved
        held = (found[f"{name}_lower"] <= true) & (true <= found[f"{name}_upper"])
        row(name, f"MAE {np.abs(found[name] - true).mean():.3f}", f"coverage {held.mean():.1%}")
    print(f"Novel: {np.mean(found['novelty'] > 1):.1%}")


def screening_time(run: Path, path: Path) -> None:
    """Each candidate is a prototype with other metals in it, in a CIF of its own."""
    random, metals = np.random.default_rng(0), [3, 11, 12, 13, *range(19, 32), *range(37, 51), 56]
    prototypes = itertools.cycle(ase.io.read(path, ":"))
    with tempfile.TemporaryDirectory() as folder:
        for number, prototype in zip(range(CANDIDATES), prototypes, strict=False):
            atoms, swapped = prototype.copy(), np.arange(119)
            swapped[metals] = random.permutation(metals)
            atoms.numbers, atoms.info = swapped[atoms.numbers], {}
            atoms.write(Path(folder, f"{number}.cif"))
        command, out = Path(sys.executable).with_name("tfcgnn-predict"), Path(folder, "out.csv")
        started = time.perf_counter()
        subprocess.run([command, run, folder, "--hull", "--out", out], check=True)
        ranked = pd.read_csv(out).sort_values("e_above_hull")
        print(f"{len(ranked):,} candidates ranked in {time.perf_counter() - started:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mp_large", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--candidates", type=Path, required=True)
    parser.add_argument("--time", action="store_true", help="measure only the screening's time")
    arguments = parser.parse_args()
    if arguments.time:
        screening_time(arguments.run / "final", arguments.candidates)
        return
    warnings.simplefilter("ignore")
    table, model = read_table(arguments.mp_large), tfcgnn.load(arguments.run / "final")
    first, last = (
        json.loads((arguments.run / run / "split.json").read_text()) for run in ("all", "final")
    )
    split = last | {"train": sorted({*first["train"], *last["train"]})}
    tested = pd.read_csv(arguments.run / "final" / "test_predictions.csv")
    by_chemistry(tested, table["formula"][split["test"]])
    textbook(model, table, split)
    stability(table, tested, split["test"])
    unrelaxed(model, table, arguments.candidates, split["train"])


if __name__ == "__main__":
    main()
