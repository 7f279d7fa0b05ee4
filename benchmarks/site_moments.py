"""The error of each site's absolute magnetic moment, on formulas that training never saw.

python benchmarks/site_moments.py mp_magmoms.extxyz.gz --out run
"""

import argparse
import json
from pathlib import Path

import ase.io
import pandas as pd

import tfcgnn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="extended XYZ with the array dft_magmom")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=30)
    arguments = parser.parse_args()

    frames = ase.io.read(arguments.data, ":")
    moments = [abs(atoms.arrays["dft_magmom"]) for atoms in frames]
    table = pd.DataFrame({"id": [atoms.info["id"] for atoms in frames], "moment": moments})
    table["structure"] = pd.Series(frames, dtype=object)
    trained = tfcgnn.fit(
        table,
        out=arguments.out,
        epochs=arguments.epochs,
        site_target="moment",
        group_by="formula",
        preset="cgnn-smooth",
        absolute_lengths=True,
    )

    split = json.loads((arguments.out / "split.json").read_text())
    sites = table.assign(element=[atoms.get_chemical_symbols() for atoms in frames])
    sites = sites.explode(["element", "moment"]).astype({"moment": float})
    train, test = sites.loc[split["train"]], sites.loc[split["test"]]
    guesses = test["element"].map(train.groupby("element")["moment"].median()).fillna(0)
    for part in ("val", "test"):
        print(f"MAE on the {part} rows: {trained.metrics[part]['moment']['mae']:.4f}")
    print(f"Each element's median, on the test rows: {(test['moment'] - guesses).abs().mean():.4f}")


if __name__ == "__main__":
    main()
