"""What training tells its user, and where."""

import dataclasses
import sys
from collections.abc import Callable
from typing import Any

_MEASURES = {
    "mae": "MAE",
    "rmse": "RMSE",
    "accuracy": "accuracy",
    "roc_auc": "ROC AUC",
    "coverage": "share within the intervals",
}


@dataclasses.dataclass(frozen=True)
class Listener:
    say: Callable[[str], None] = lambda message: print(message, file=sys.stderr, flush=True)
    report: Callable[[str], None] = lambda results: print(results, flush=True)
    shows_progress: bool = True
    how_to_resume: str = "To go on after the last finished epoch, pass resume=True."


SILENT = Listener(lambda _: None, lambda _: None, shows_progress=False)


def scores_in_words(title: str, metrics: dict[str, Any]) -> str:
    def listed(scores: dict[str, float | None]) -> str:
        known = [
            f"{_MEASURES[name]} {value:.4g}" for name, value in scores.items() if value is not None
        ]
        return ", ".join(known) or "no test row has a value"

    lines = [title]
    for target, scores in metrics["test"].items():
        guess = "mean" if "mae" in scores else "commonest class"
        baseline = f"always guessing the {guess}: {listed(metrics['baseline'][target])}"
        lines.append(f"  {target}: {listed(scores)}  ({baseline})")
    return "\n".join(lines)
