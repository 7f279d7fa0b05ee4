"""What training tells its user, and where."""

import dataclasses
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

MEASURES = {
    "mae": "MAE",
    "rmse": "RMSE",
    "log10_mae": "MAE of log10",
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
            f"{MEASURES[name]} {value:.4g}" for name, value in scores.items() if value is not None
        ]
        return ", ".join(known) or "no test row has a value"

    lines = [title]
    for target, scores in metrics["test"].items():
        guess = "mean" if "mae" in scores else "commonest class"
        baseline = f"always guessing the {guess}: {listed(metrics['baseline'][target])}"
        lines.append(f"  {target}: {listed(scores)}  ({baseline})")
        if boosted := metrics.get("composition_baseline", {}).get(target):
            lines.append(f"    gradient boosting on composition alone: {listed(boosted)}")
    return "\n".join(lines)


def main_measure(scores: Mapping[str, Any]) -> str:
    return "mae" if "mae" in scores else "accuracy"


def caveats(metrics: Mapping[str, Any], is_grouped: bool) -> Iterator[str]:
    """What a user must know before trusting the scores."""
    if not is_grouped and "test_rows" in metrics:
        known, rows = metrics["test_rows_with_a_training_formula"], metrics["test_rows"]
        advice = " For the error on new chemistry, add --group-by formula or system." * bool(known)
        counted = f"{known:,} of the {rows:,} test rows"
        yield f"{counted} have a formula that is in the training rows.{advice}"
    for target, theirs in metrics.get("composition_baseline", {}).items():
        name = "log10_mae" if "log10_mae" in theirs else main_measure(theirs)
        ours, boosted = metrics["test"][target][name], theirs[name]
        if None not in (ours, boosted) and (
            ours < boosted if name == "accuracy" else ours > boosted
        ):
            yield (
                f"For {target}, this model loses to gradient boosting on composition alone: "
                f"{MEASURES[name]} {ours:.4g} against {boosted:.4g}. Train longer, add rows, or "
                "fine-tune a shipped model."
            )
