"""One page that says whether a model is any good. It loads nothing, and runs no script."""

import base64
import html
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfcgnn.graphs.crystals.elements import symbol
from tfcgnn.runs import folder as files
from tfcgnn.storage import write_text
from tfcgnn.train.assessment import Assessment
from tfcgnn.train.messages import MEASURES, caveats, main_measure

_WORST_ROWS = 15
_FEWEST_ROWS_OF_AN_ELEMENT = 3
_SIZE_BINS = 6
_PLOTS = {
    files.PARITY: "Predicted against true values of the test rows. A perfect model is on the line.",
    files.CONFUSION: "The test rows, by their true and their predicted class.",
    files.LEARNING_CURVES: "Training and validation by epoch. A growing gap is overfitting.",
}


class _Markup(str):
    """Ours. Any other text is escaped."""


def _tag(name: str, *content: Any, **attributes: str) -> _Markup:
    inner = "".join(
        part if isinstance(part, _Markup) else html.escape(str(part)) for part in content
    )
    given = "".join(
        f' {key.rstrip("_")}="{html.escape(value)}"' for key, value in attributes.items()
    )
    return _Markup(f"<{name}{given}>" + ("" if name == "img" else f"{inner}</{name}>"))


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> _Markup:
    def cell(value: Any) -> _Markup:
        return _tag(
            "td",
            f"{value:.4g}"
            if isinstance(value, float | np.floating)
            else ""
            if value is None
            else value,
        )

    head = _tag("tr", *(_tag("th", name) for name in header))
    return _tag(
        "div", _tag("table", head, *(_tag("tr", *map(cell, row)) for row in rows)), class_="table"
    )


def write_report(folder: Path, assessment: Assessment, metrics: Mapping[str, Any]) -> None:
    plan, split = assessment.plan, assessment.split
    errors = assessment.row_errors()
    title = f"{', '.join(errors)} from {Path(plan.data.name).name or plan.data.name}"
    grouped = f", split by {by}" if (by := plan.labels.roles.group_by) else ""
    parts = [
        _tag("h1", title),
        _tag(
            "p",
            f"{plan.model_name}, with the weights of epoch {metrics['best_epoch']}. "
            f"{len(split.train):,} training, {len(split.val):,} validation and "
            f"{len(split.test):,} test rows{grouped}.",
        ),
        *(_tag("p", caveat, class_="caveat") for caveat in caveats(metrics, bool(by))),
        _tag("h2", "Scores on the test rows"),
        _scores(metrics),
    ]
    for name, caption in _PLOTS.items():
        if (folder / name).exists():
            source = (
                f"data:image/png;base64,{base64.b64encode((folder / name).read_bytes()).decode()}"
            )
            parts.append(
                _tag("figure", _tag("img", src=source, alt=caption), _tag("figcaption", caption))
            )
    for name, own in errors.items():
        parts += [_tag("h2", f"Where {name} goes wrong"), *_breakdown(assessment, name, own)]
    page = string.Template(Path(__file__).with_name("report.html").read_text("utf-8"))
    write_text(
        folder / files.REPORT, page.substitute(title=html.escape(title), body="\n".join(parts))
    )


def _scores(metrics: Mapping[str, Any]) -> _Markup:
    boosted = metrics.get("composition_baseline", {})
    guess = (
        "the mean" if main_measure(next(iter(metrics["test"].values()))) == "mae" else "one class"
    )
    header = ["Target", "Measure", "This model", f"Guessing {guess}"]
    rows = [
        [target, MEASURES[name], value, metrics["baseline"][target].get(name)]
        + [boosted.get(target, {}).get(name)] * bool(boosted)
        for target, scores in metrics["test"].items()
        for name, value in scores.items()
    ]
    return _table(header + ["Boosting on composition"] * bool(boosted), rows)


def _breakdown(assessment: Assessment, target: str, errors: np.ndarray) -> Iterator[_Markup]:
    known = np.flatnonzero(~np.isnan(errors))
    if not len(known):
        yield _tag("p", "No test row has a value.")
        return
    amounts, sizes = assessment.plan.compositions
    rows, measure = assessment.split.test[known], assessment.task.error_name
    sizes, own = sizes[rows].round().astype(int), errors[known]

    def means(title: str, groups: Mapping[str, np.ndarray]) -> _Markup:
        found = {name: own[members].mean() for name, members in groups.items()}
        most = max(found.values(), default=0) or 1
        lines = [
            [
                name,
                f"{groups[name].sum():,}",
                mean,
                _tag("span", class_="bar", style=f"width:{8 * mean / most:.2f}em"),
            ]
            for name, mean in found.items()
        ]
        return _tag(
            "section",
            _tag("h3", f"By {title.lower()}"),
            _table([title, "Rows", measure, ""], lines),
        )

    bounds = np.unique(np.quantile(sizes, np.linspace(0, 1, _SIZE_BINS + 1)[:-1], method="lower"))
    bins = [np.digitize(sizes, bounds) == number + 1 for number in range(len(bounds))]
    spans = {" to ".join(map(str, np.unique([sizes[b].min(), sizes[b].max()]))): b for b in bins}
    panels = [means("Sites" if amounts is not None else "Nodes", spans)]
    if amounts is not None:
        holds = amounts[rows].toarray() > 0
        counts = holds.sum(axis=0)
        common = np.flatnonzero(counts[1:] >= min(_FEWEST_ROWS_OF_AN_ELEMENT, counts.max())) + 1
        ranked = sorted(common, key=lambda number: -own[holds[:, number]].mean())
        panels.append(means("Element", {symbol(number): holds[:, number] for number in ranked}))

    table = assessment.test_table()
    shown = [
        name
        for name in (f"{target}_true", target, *assessment.labels.feature_values)
        if name in table
    ]
    worst = known[np.argsort(-own, kind="stable")[:_WORST_ROWS]]
    header = [
        "Id",
        *({f"{target}_true": "True", target: "Predicted"}.get(n, n) for n in shown),
        "Error",
    ]
    lines = [[*table.loc[row, ["id", *shown]], errors[row]] for row in worst]
    panels.append(_tag("section", _tag("h3", "The worst rows"), _table(header, lines)))
    yield _tag("div", *panels, class_="panels")
