"""The accuracy of the k-GNNs on the TU data sets, with settings chosen on validation rows.

    python benchmarks/tu.py tu --scores scores.json --choose
    python benchmarks/tu.py tu --scores scores.json --recipe short-both

Each fold's scores are kept in the file, so it goes on where it was stopped.
"""

import argparse
import dataclasses
import json
import warnings
from pathlib import Path

import numpy as np

import tfcgnn
from tfcgnn.storage import write_json

DATA_SETS = ("MUTAG", "PTC_MR", "IMDB-BINARY", "NCI1", "PROTEINS")
FOLDS, FOLDS_TO_CHOOSE = 10, 2
_LONG = {"best_class_epoch": "loss"}
_SHORT = _LONG | {"optimizer": "muon", "weight_decay": 0.1, "epochs": 30}
CANDIDATES = {
    "long": _LONG,
    "long-both": _LONG | {"readout": "both"},
    "short": _SHORT,
    "short-both": _SHORT | {"readout": "both"},
}
_AUTHORS = _LONG | {"activation": "elu", "learning_rate": 1e-3, "epochs": 50}
_AUTHORS |= {"schedule": "constant", "warmup": 0.0, "clip_norm": None}
RECIPES = CANDIDATES | {
    "preset": {},
    "authors": _AUTHORS,
    "authors-both": _AUTHORS | {"readout": "both"},
}


@dataclasses.dataclass(frozen=True)
class Scores:
    data: Path
    kept: Path

    def of(self, name: str, preset: str, recipe: str, folds: int) -> np.ndarray:
        """A row for each fold: its validation and its test accuracy, in %."""
        keys = [f"{name} {preset} {recipe} {fold}" for fold in range(folds)]
        for fold, key in enumerate(keys):
            if key not in self._known():
                settings = {"preset": preset, "folds": FOLDS, "fold": fold, **RECIPES[recipe]}
                metrics = tfcgnn.fit(self.data / name, verbose=False, **settings).metrics
                scores = [metrics[part]["label"]["accuracy"] for part in ("val", "test")]
                write_json(self.kept, self._known() | {key: scores})
        return 100 * np.array([self._known()[key] for key in keys])

    def _known(self) -> dict[str, list[float]]:
        return json.loads(self.kept.read_text()) if self.kept.exists() else {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--scores", type=Path, required=True)
    parser.add_argument("--choose", action="store_true", help="compare recipes on validation rows")
    parser.add_argument("--recipe", choices=RECIPES, default="preset")
    parser.add_argument("--presets", nargs="+", default=["1-gnn", "1-2-3-gnn"])
    parser.add_argument("--only", nargs="+", choices=DATA_SETS, default=DATA_SETS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", tfcgnn.InputWarning)
    scores = Scores(arguments.data, arguments.scores)
    if arguments.choose:
        for recipe in CANDIDATES:
            each = [scores.of(name, "1-gnn", recipe, FOLDS_TO_CHOOSE) for name in arguments.only]
            means = np.mean(each, axis=1)[:, 0]
            print(recipe, means.round(1), f"mean {means.mean():.1f}", flush=True)
        return
    for name in arguments.only:
        tests = [scores.of(name, one, arguments.recipe, FOLDS)[:, 1] for one in arguments.presets]
        cells = [f"{own.mean():.1f} ± {own.std():.1f}" for own in tests]
        gains = tests[-1] - tests[0]
        gain = f"{gains.mean():+.1f} ± {gains.std(ddof=1) / FOLDS**0.5:.1f}"
        print(f"| {name} | {' | '.join(cells + [gain] * (len(tests) > 1))} |", flush=True)


if __name__ == "__main__":
    main()
