"""scikit-learn estimators, so that its pipelines, cross-validation and searches can be used."""

import dataclasses
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from tfcgnn.data.dataset import DataSet
from tfcgnn.data.labels import Roles
from tfcgnn.data.reading import read_data, read_inputs
from tfcgnn.errors import InputError
from tfcgnn.readers.tables.table import as_cell, key
from tfcgnn.settings.resolve import all_groups, names_in, suggestion
from tfcgnn.train.fitting import as_names, trained
from tfcgnn.train.job import Job
from tfcgnn.train.messages import SILENT, Listener

_BESIDES_SETTINGS = (
    "preset",
    "model",
    "config",
    "fine_tune",
    "skip_invalid",
    "verbose",
    "features",
    "group_by",
)
_TARGET, _WEIGHTS = "y", "sample_weight"


class _Estimator(BaseEstimator):
    def __init__(self, **settings: Any) -> None:
        self._settings: dict[str, Any] = {}
        self.set_params(**settings)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings that were given. Any other can be set, and so searched over, too."""
        return dict(self._settings)

    def set_params(self, **settings: Any) -> Self:
        known = [*_BESIDES_SETTINGS, *names_in(*all_groups())]
        known.remove("task")
        if unknown := [name for name in settings if name not in known]:
            hint = suggestion(unknown[0], known)
            raise InputError(f"'{unknown[0]}' is no setting of {type(self).__name__}.{hint}")
        self._settings = self._settings | settings
        return self

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["_settings"][name]
        except KeyError:
            raise AttributeError(f"{type(self).__name__} has no attribute '{name}'") from None

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:  # noqa: N803
        given = ", ".join(f"{name}={value!r}" for name, value in self._settings.items())
        return f"{type(self).__name__}({given})"

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self._settings)  # a Keras model is only borrowed, and needs no copy

    def _fit(self, inputs: Any, columns: dict[str, Any], weights: Any, task: str) -> None:
        data, targets = _rows_of(inputs), list(columns)
        if weights is not None:
            columns = columns | {_WEIGHTS: np.asarray(weights, float).tolist()}
        cells = {name: [*map(as_cell, column)] for name, column in columns.items()}
        if wrong := [len(column) for column in cells.values() if len(column) != len(data)]:
            raise InputError(f"X has {len(data)} rows, but y or the weights have {wrong[0]}.")
        others = {name: kept for name, kept in data.cells.columns.items() if key(name) not in cells}
        own = dict(self._settings)
        model, verbose, config = (own.pop(name, None) for name in ("model", "verbose", "config"))
        job = Job(
            dataclasses.replace(
                data, cells=dataclasses.replace(data.cells, columns=others | cells)
            ),
            Path(),
            fine_tune=own.pop("fine_tune", None),
            skip_invalid=own.pop("skip_invalid", False),
            roles=Roles(
                targets,
                features=as_names(own.pop("features", ())),
                weights=None if weights is None else _WEIGHTS,
                group_by=own.pop("group_by", None),
            ),
            settings=own | {"task": task},
            config=config and Path(config),
            is_kept=False,
            has_test_rows=False,
        )
        self.model_ = trained(job, model, Listener() if verbose else SILENT)

    def _table(self, inputs: Any) -> pd.DataFrame:
        check_is_fitted(self, "model_")
        table = self.model_.predict(data := _rows_of(inputs))
        if len(table) != len(data):
            raise InputError("a file in X holds several structures. Give each a row of its own.")
        return table


def _rows_of(inputs: Any) -> DataSet:
    """Rows go by their position, as resampling repeats them."""
    if isinstance(inputs, np.ndarray) and inputs.shape[1:] == (1,):
        inputs = inputs[:, 0]
    if isinstance(inputs, pd.DataFrame):
        inputs = inputs.reset_index(drop=True)
        inputs = inputs.iloc[:, 0] if inputs.shape[1] == 1 else read_data(inputs)
    data = inputs if isinstance(inputs, DataSet) else read_inputs(inputs)
    ids = [str(row) for row in range(len(data))]
    rows = [dataclasses.replace(entry, id=ids[row]) for row, entry in enumerate(data.entries)]
    return dataclasses.replace(data, ids=ids, rows=rows)


class Regressor(RegressorMixin, _Estimator):
    """Learns one quantity or several. A tenth of the rows choose the best epoch.

    `X` is a list, a Series or a DataFrame of structures, their paths, or networkx graphs.

    Args:
        **settings: Those of `tfcgnn.fit`, such as `preset`, `epochs`, `model` or `features`.

    Attributes:
        model_: After `fit`, the model, as `tfcgnn.fit` returns it.
    """

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:  # noqa: N803
        """`y` has a number, or a row of numbers, for each row of `X`. NaN is a missing one."""
        values = np.asarray(y, float)
        self._is_flat = values.ndim == 1
        columns = values.reshape(len(values), -1).T
        names = [_TARGET] if self._is_flat else [f"{_TARGET}_{i}" for i in range(len(columns))]
        self._fit(X, dict(zip(names, columns.tolist(), strict=True)), sample_weight, "regression")
        return self

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        values = self._table(X)[self.model_.targets].to_numpy(float)
        return values[:, 0] if self._is_flat else values


class Classifier(ClassifierMixin, _Estimator):
    """Learns classes. Its arguments are those of `Regressor`.

    Attributes:
        classes_: After `fit`, the classes, in the order of `predict_proba`'s columns.
        model_: The model, as `tfcgnn.fit` returns it. Its classes are the positions of those.
    """

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:  # noqa: N803
        check_classification_targets(y)
        self.classes_, positions = np.unique(column_or_1d(y), return_inverse=True)
        self._fit(X, {_TARGET: positions.tolist()}, sample_weight, "classification")
        return self

    def predict_proba(self, X: Any) -> np.ndarray:  # noqa: N803
        table = self._table(X)
        return table[[f"{_TARGET}_probability_{i}" for i in range(len(self.classes_))]].to_numpy(
            float
        )

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        positions = self.predict_proba(X).argmax(axis=1)
        return self.classes_[positions]
