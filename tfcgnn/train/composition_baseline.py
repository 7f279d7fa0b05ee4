"""Gradient boosting on composition alone: what a model must beat for its structures to matter."""

from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.data.splits import Split
from tfcgnn.graphs.crystals.elements import periodic_table_features
from tfcgnn.runs.config import RunConfig
from tfcgnn.train.plan import Plan

MOST_ROWS = 30_000
_PROPERTIES = 8  # the last columns of the periodic table's features, which are not one-hot


def composition_predictions(plan: Plan, config: RunConfig, split: Split) -> pd.DataFrame:
    """For the test rows, in the columns that the model itself gives."""
    from sklearn import ensemble
    from threadpoolctl import threadpool_limits

    train = np.random.RandomState(0).permutation(split.train)[:MOST_ROWS]
    inputs, tested = _descriptors(plan, train), _descriptors(plan, split.test)
    varies = np.ptp(inputs, axis=0) > 0
    varies[0] = True  # so that there is a column even if all rows are of one formula
    inputs, tested = inputs[:, varies], tested[:, varies]
    sizes = plan.compositions.sizes if plan.is_extensive else np.ones(len(plan.data))
    columns: dict[str, Any] = {}
    for target, values in zip(config.targets, plan.labels.values[train].T, strict=True):
        known = ~np.isnan(values) & (plan.labels.weights[train] > 0)
        kind = (
            ensemble.HistGradientBoostingClassifier
            if target.classes
            else ensemble.HistGradientBoostingRegressor
        )
        model = kind(
            max_iter=int(np.clip(known.sum() // 5, 30, 400)),
            min_samples_leaf=int(np.clip(known.sum() // 50, 2, 20)),
            early_stopping=False,
            random_state=0,
        )
        weights = plan.labels.weights[train][known] if plan.labels.roles.weights else None
        with threadpool_limits(1):  # its threads spin for long on a machine that is shared
            model.fit(inputs[known], (values / sizes[train])[known], weights)
            if target.classes:
                chances = np.zeros((len(tested), target.size))
                found = model.predict_proba(tested)[:, : len(model.classes_)]
                chances[:, model.classes_.astype(int)] = found
                columns.update(zip(target.probability_names, chances.T, strict=True))
            else:
                columns[target.name] = target.in_units(model.predict(tested) * sizes[split.test])
    return pd.DataFrame(columns)


def _descriptors(plan: Plan, rows: np.ndarray) -> np.ndarray:
    """Each element's share, statistics of the elements' properties, and the row's features."""
    assert plan.compositions.amounts is not None
    shares = plan.compositions.amounts[rows].toarray()
    shares /= shares.sum(axis=1, keepdims=True)
    table = periodic_table_features().astype(float)
    columns = [shares, shares @ table, (shares > 0).sum(axis=1)]
    for values in table.T[-_PROPERTIES:]:
        present = np.where(shares > 0, values, np.nan)
        variance = shares @ values**2 - (shares @ values) ** 2
        columns += [np.nanmin(present, axis=1), np.nanmax(present, axis=1), variance]
    if plan.encoded_features is not None:
        columns.append(plan.encoded_features[rows])
    return np.column_stack(columns)
