"""What a run learns from a data set's table, with a row for each of its rows."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from tfcgnn.data.dataset import DataSet, rows_to_skip
from tfcgnn.data.groups import BY_STRUCTURE, SCAFFOLD
from tfcgnn.data.site_labels import SiteLabels, chosen_columns, site_labels
from tfcgnn.errors import InputError
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.node_kind import MOLECULES
from tfcgnn.readers.tables import number_text
from tfcgnn.readers.tables.classes import classes_in
from tfcgnn.readers.tables.features import Feature, features_in, values_of
from tfcgnn.readers.tables.table import Table, key
from tfcgnn.readers.tables.targets import choose_targets, column_named, numbers_in

Faults = dict[int, str]


@dataclasses.dataclass(frozen=True)
class Roles:
    """What the user wants from which columns. The fields have the names of the flags."""

    target: Sequence[str] = ()
    log_target: Sequence[str] = ()
    site_target: Sequence[str] = ()
    features: Sequence[str] = ()
    weights: str | None = None
    group_by: str | None = None


@dataclasses.dataclass(frozen=True)
class Labels:
    roles: Roles  # with the names as the data spells them
    values: np.ndarray  # [rows, targets]; NaN for empty cells and skipped rows, log10 if asked
    classes: list[list[str]]  # for each target; empty for a quantity
    skipped: Faults
    weights: np.ndarray
    sites: SiteLabels | None
    features: list[Feature]
    feature_values: dict[str, np.ndarray]

    @property
    def names(self) -> list[str]:
        return list(self.roles.target)

    def counted(self, rows: np.ndarray) -> np.ndarray:
        """Their values, with NaN in a row that weighs nothing, which must not set the scale."""
        return np.where(self.weights[rows, None] > 0, self.values[rows], np.nan)

    def counted_on_sites(self, rows: np.ndarray) -> np.ndarray:
        sites = self.sites
        return (
            sites.values[sites.sites_of(rows[self.weights[rows] > 0])]
            if sites
            else np.zeros((0, 0))
        )

    @property
    def site_names(self) -> list[str]:
        return list(self.roles.site_target)

    @property
    def usable(self) -> np.ndarray:
        has_value = ~np.isnan(self.values).all(axis=1)
        return np.asarray(has_value | self.sites.has_any if self.sites else has_value)


def labels_of(
    data: DataSet, recipe: GraphRecipe, asked: Roles, skip_invalid: bool = False
) -> Labels:
    """Builds the graphs too, so that all faulty rows are reported together."""
    table, task = data.cells, recipe.settings.training.task
    features = features_in(table, asked.features)
    per_site = chosen_columns(data, asked.site_target)
    roles = _spelled(data, asked, [feature.name for feature in features], list(per_site))
    classify = _has_classes(data, roles) if task == "auto" else task == "classification"
    if classify and (roles.log_target or roles.site_target):
        raise InputError("--log-target and --site-target are for quantities. Train classes apart.")
    columns = [_column(table, name, classify, name in roles.log_target) for name in roles.target]
    feature_values, bad_features = values_of(table, features)
    weights, bad_weights = _weights(table, roles.weights)
    faults = [*(bad_cells for _, bad_cells, _ in columns), bad_features, bad_weights]
    faults += [_without_group(table, roles.group_by), data.graphs(recipe).faults]
    sites = None
    if per_site:
        sites, bad_lists = site_labels(per_site, data.node_of_site(recipe), table.places)
        faults.append(bad_lists)

    left_out = data.prepared.skipped if data.prepared else {}
    faults = [{row: some[row] for row in some.keys() - left_out.keys()} for some in faults]
    skipped = dict(sorted((left_out | rows_to_skip(faults, len(data), skip_invalid)).items()))
    values = np.column_stack([np.zeros((len(data), 0)), *(values for values, _, _ in columns)])
    values[list(skipped)], weights[list(skipped)] = np.nan, 0
    classes, sites = [classes for _, _, classes in columns], sites and sites.without(list(skipped))
    return Labels(roles, values, classes, skipped, weights, sites, features, feature_values)


def _has_classes(data: DataSet, roles: Roles) -> bool:
    if data.node_kind != MOLECULES or roles.log_target or roles.site_target:
        return list(roles.target) == [data.class_column]
    cells = {str(cell) for name in roles.target for cell in data.cells.columns[name]}
    filled = [cell for cell in cells if not number_text.is_missing(cell)]
    return all(map(number_text.is_number, filled)) and {*map(number_text.number, filled)} == {0, 1}


def _spelled(data: DataSet, asked: Roles, features: list[str], per_site: list[str]) -> Roles:
    table, group_by = data.cells, asked.group_by
    logs = [column_named(table, name, "a target") for name in asked.log_target]
    weights = asked.weights and column_named(table, asked.weights, "the weights")
    if group_by and key(group_by) in BY_STRUCTURE:
        group_by = key(group_by)
    elif group_by:
        built_in = SCAFFOLD if data.node_kind == MOLECULES else " or ".join(BY_STRUCTURE)
        group_by = column_named(table, group_by, f"the groups, or give {built_in}")
    others = {*features, *per_site, weights}
    wanted = [*asked.target, *logs]
    if not (wanted or per_site):
        rest = {
            name: table.columns[name] for name in table.columns if name not in {*others, group_by}
        }
        default = [data.class_column] if data.class_column else []
        wanted = choose_targets(dataclasses.replace(table, columns=rest), default)
    targets = choose_targets(table, wanted) if wanted else []
    if both := [name for name in targets if name in others]:
        raise InputError(f"{table.origin}: '{both[0]}' is a target, and can be nothing else too.")
    if taken := {"id", "site", "element"} & set(per_site):
        raise InputError(f"{data.name}: a site target cannot be named '{taken.pop()}'. Rename it.")
    return Roles(targets, sorted(set(logs)), per_site, features, weights, group_by)


def _column(
    table: Table, name: str, classify: bool, is_log: bool
) -> tuple[np.ndarray, Faults, list[str]]:
    if classify:
        values, classes = classes_in(table, name)
        return values, {}, classes
    values, faults = numbers_in(table, name, warns_of_outliers=not is_log)
    if is_log:
        faults |= {
            row: f"{table.places[row]}: '{name}' is {values[row]:g}, which has no logarithm. "
            "Leave the cell empty, or train without --log-target."
            for row in np.flatnonzero(values <= 0).tolist()
        }
        values = np.log10(np.where(values > 0, values, np.nan))
    return values, faults, []


def _weights(table: Table, name: str | None) -> tuple[np.ndarray, Faults]:
    if name is None:
        return np.ones(len(table.places)), {}
    values, faults = numbers_in(table, name, warns_of_outliers=False)
    unusable = {
        row: f"{table.places[row]}: the weight in '{name}' is empty or negative. Give 0 or more."
        for row in np.flatnonzero(~(values >= 0)).tolist()
    }
    return values / (np.nanmax(values, initial=0) or 1), unusable | faults


def _without_group(table: Table, name: str | None) -> Faults:
    cells = [] if name is None or name in BY_STRUCTURE else table.columns[name]
    return {
        row: f"{table.places[row]}: the group in '{name}' is empty. Fill it in."
        for row, cell in enumerate(cells)
        if str(cell) == ""
    }
