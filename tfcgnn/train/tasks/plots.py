"""The plots of a run."""

import math
import warnings
from collections.abc import Container, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator

from tfcgnn.errors import WARNING_FILTERS
from tfcgnn.storage import atomic

_PANEL_INCHES = 4.5
_COLUMNS = 3
_MOST_NAMED_CLASSES = 15
_LABELS = {"loss": "Loss", "mae": "MAE", "accuracy": "Accuracy"}


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    columns = min(count, _COLUMNS)
    rows = math.ceil(count / columns)
    figure = Figure((columns * _PANEL_INCHES, rows * _PANEL_INCHES), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _save(figure: Figure, path: Path) -> None:
    # Matplotlib warns of each letter of a target's name that its font lacks.
    with atomic(path) as draft, WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
        figure.savefig(draft, dpi=130)


def learning_curves(path: Path, history: pd.DataFrame, measure: str, best_epoch: int) -> None:
    figure, panels = _panels(2)
    for axes, column in zip(panels, ("loss", measure), strict=True):
        axes.plot(history["epoch"], history[column], ".-", markersize=3, label="training")
        axes.plot(
            history["epoch"], history[f"val_{column}"], ".-", markersize=3, label="validation"
        )
        axes.axvline(best_epoch, color="grey", linestyle=":", label="kept epoch")
        if column != "accuracy" and (history[column] > 0).any():
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter(_PlainLogFormatter(minor_thresholds=(2, 0.5)))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel="Epoch", ylabel=_LABELS[column])
        axes.legend()
    _save(figure, path)


class _PlainLogFormatter(LogFormatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""


def parity(path: Path, pairs: Mapping[str, np.ndarray], logarithmic: Container[str]) -> None:
    figure, panels = _panels(len(pairs))
    for axes, (name, (true, guess)) in zip(panels, pairs.items(), strict=True):
        known = ~np.isnan(true)
        axes.scatter(true[known], guess[known], s=10, alpha=0.5, linewidths=0)
        axes.set_title(name, parse_math=False)
        axes.set(xlabel="True (test rows)", ylabel="Predicted")
        if known.any():
            if name in logarithmic:
                axes.set(xscale="log", yscale="log")
            low, high = np.sort([*axes.get_xlim(), *axes.get_ylim()])[[0, -1]]
            axes.plot([low, high], [low, high], color="grey", linewidth=1)
            axes.set(xlim=(low, high), ylim=(low, high), aspect="equal")
            error = np.abs(true - guess)[known].mean()
            axes.text(0.05, 0.92, f"MAE {error:.4g}", transform=axes.transAxes)
    _save(figure, path)


def confusion(path: Path, matrices: dict[str, tuple[list[str], np.ndarray]]) -> None:
    """`matrices` has each target's classes, and its counts by true and by predicted class."""
    figure, panels = _panels(len(matrices))
    for axes, (name, (classes, counts)) in zip(panels, matrices.items(), strict=True):
        axes.imshow(counts, cmap="Blues", vmin=0)
        axes.set_title(name, parse_math=False)
        axes.set(xlabel="Predicted", ylabel="True (test rows)")
        if len(classes) <= _MOST_NAMED_CLASSES:
            ticks, names = range(len(classes)), [text[:20] for text in classes]
            slant = 45 if sum(map(len, names)) > 30 else 0
            axes.set_xticks(ticks, names, parse_math=False, rotation=slant)
            axes.set_yticks(ticks, names, parse_math=False)
            for (true, guess), count in np.ndenumerate(counts):
                colour = "white" if count > counts.max() / 2 else "black"
                axes.text(guess, true, str(count), ha="center", va="center", color=colour)
    _save(figure, path)
