"""How a trained model does on the validation and test rows, and the files that say so."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.data.groups import composition_keys
from tfcgnn.data.splits import Split
from tfcgnn.graph_schema import names
from tfcgnn.graphs.indexing import ranges, row_starts
from tfcgnn.runs import folder as files
from tfcgnn.runs.predictor import Predictor
from tfcgnn.runs.weights import weights_file
from tfcgnn.storage import csv_text, write_bytes, write_text
from tfcgnn.train.calibrating import calibration_of
from tfcgnn.train.composition_baseline import composition_predictions
from tfcgnn.train.loop.history import History
from tfcgnn.train.plan import Plan
from tfcgnn.train.tasks.classification import Classification


@dataclasses.dataclass(frozen=True)
class _Predicted:
    rows: np.ndarray
    members: np.ndarray  # [members, rows, outputs]
    columns: pd.DataFrame
    sites: pd.DataFrame  # a column for each site target, and a row for each site


class Assessment:
    def __init__(self, plan: Plan, split: Split, predictor: Predictor, history: History) -> None:
        self.plan, self.split, self.predictor, self.history = plan, split, predictor, history
        self.task, self.site_task, self.labels = history.task, history.site_task, plan.labels
        if predictor.has_intervals or plan.settings.training.intervals:
            self._calibrate(self._predicted(split.val).members)
        self._val, self._test = self._predicted(split.val), self._predicted(split.test)
        self.truth, self.predicted = self.labels.values[split.test], self._test.columns

    def _calibrate(self, members: np.ndarray) -> None:
        predictor, settings, errors = self.predictor, self.plan.settings.training, None
        if (targets := predictor.config.targets) and not any(self.labels.classes):
            means = [one.floored(own) for one, own in zip(targets, members.mean(0).T, strict=True)]
            errors = np.abs(np.transpose(means) - self.labels.values[self.split.val])
        if predictor.has_intervals:
            predictor.model.intervals.calibrate(members, errors, settings.coverage)
        if settings.intervals:
            own = None if predictor.has_intervals else errors
            predictor.calibration = calibration_of(predictor, self.plan.source, self.split, own)

    def _predicted(self, rows: np.ndarray) -> _Predicted:
        nodes: list[Any] = []
        members, sizes, columns = [], [], []
        for graph in self.plan.source.chunks(rows):
            outputs, named = self.predictor.judged(graph)
            columns.append(self.predictor.readable(named))
            members.append(outputs.graphs)
            nodes.append(outputs.nodes)
            sizes.append(graph.node_sets[names.of_sites(graph.node_sets)].sizes)
        per_site = pd.DataFrame()
        if sites := self.labels.sites:
            first = row_starts(np.concatenate(sizes)).repeat(sites.counts[rows])
            values = np.concatenate(nodes)[first + sites.node_of_site[sites.sites_of(rows)]]
            per_site = pd.DataFrame(values, columns=sites.names)
        return _Predicted(
            rows, np.concatenate(members, axis=1), pd.concat(columns, ignore_index=True), per_site
        )

    def _site_truth(self, rows: np.ndarray) -> np.ndarray:
        sites = self.labels.sites
        return sites.values[sites.sites_of(rows)] if sites else np.zeros((0, 0))

    def _scores(self, part: _Predicted) -> dict[str, Any]:
        scores = self.task.scores(self.labels.values[part.rows], part.columns)
        if self.site_task:
            scores |= self.site_task.scores(self._site_truth(part.rows), part.sites)
        return scores

    def metrics(self) -> dict[str, Any]:
        baseline = self.task.baseline_scores(self.truth)
        if self.site_task:
            baseline |= self.site_task.baseline_scores(self._site_truth(self.split.test))
        metrics: dict[str, Any] = {
            "test": self._scores(self._test),
            "val": self._scores(self._val),
            "baseline": baseline,
        }
        if len(self._test.members) > 1:
            alone = [self.predictor.columns(member[None]) for member in self._test.members]
            metrics["members"] = [self.task.scores(self.truth, columns) for columns in alone]
        return metrics

    def comparisons(self) -> dict[str, Any]:
        """For crystals: the scores of composition alone, and how many test formulas are not new."""
        if (amounts := self.plan.compositions.amounts) is None:
            return {}
        formulas = composition_keys(amounts, "formula")
        trained = {formulas[row] for row in self.split.train}
        found: dict[str, Any] = {
            "test_rows": len(self.split.test),
            "test_rows_with_a_training_formula": sum(
                formulas[row] in trained for row in self.split.test
            ),
        }
        if self.labels.names:
            guessed = composition_predictions(self.plan, self.predictor.config, self.split)
            found["composition_baseline"] = self.task.scores(self.truth, guessed)
        return found

    def row_errors(self) -> dict[str, np.ndarray]:
        """For each target and test row. That of a site target is the mean over the row's sites."""
        errors = self.task.errors(self.truth, self.predicted)
        if self.site_task and (sites := self.labels.sites):
            rows = self.split.test
            row_of = np.arange(len(rows)).repeat(sites.counts[rows])
            for name, own in self.site_task.errors(
                self._site_truth(rows), self._test.sites
            ).items():
                errors[name] = pd.Series(own).groupby(row_of).mean().to_numpy()
        return errors

    def test_table(self) -> pd.DataFrame:
        ids = pd.DataFrame({"id": [self.plan.data.ids[row] for row in self.split.test]})
        given = {
            name: values[self.split.test] for name, values in self.labels.feature_values.items()
        }
        true = pd.DataFrame(self.task.true_values(self.truth)).add_suffix("_true")
        return pd.concat([ids, self.predicted, self.predictor.readable(given), true], axis=1)

    def write_tables(self, folder: Path) -> None:
        if self.predictor.has_intervals:
            write_bytes(folder / files.WEIGHTS, weights_file(self.predictor.model))
        if self.predictor.calibration:
            write_bytes(folder / files.CALIBRATION, self.predictor.calibration.to_bytes())
        write_text(folder / files.TEST_PREDICTIONS, csv_text(self.test_table()))
        if sites := self.labels.sites:
            rows = self.split.test
            counts = sites.counts[rows]
            ids = np.array([self.plan.data.ids[row] for row in rows], object).repeat(counts)
            places = pd.DataFrame({"id": ids, "site": ranges(np.zeros_like(counts), counts)})
            true = pd.DataFrame(self._site_truth(rows), columns=sites.names).add_suffix("_true")
            table = pd.concat([places, self._test.sites, true], axis=1)
            write_text(folder / files.TEST_SITE_PREDICTIONS, csv_text(table))

    def write_plots(self, folder: Path, best_epoch: int) -> None:
        from tfcgnn.train.tasks import plots  # not before the first step, as it is slow to load

        history = pd.DataFrame(self.history.rows)
        plots.learning_curves(
            folder / files.LEARNING_CURVES, history, self.task.measure, best_epoch
        )
        if isinstance(self.task, Classification):
            plots.confusion(
                folder / files.CONFUSION, self.task.confusions(self.truth, self.predicted)
            )
            return
        pairs = self.task.pairs(self.truth, self.predicted)
        if self.site_task:
            pairs |= self.site_task.pairs(self._site_truth(self.split.test), self._test.sites)
        plots.parity(folder / files.PARITY, pairs, self.labels.roles.log_target)
