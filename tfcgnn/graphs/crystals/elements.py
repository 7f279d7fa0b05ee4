"""Facts about the elements, indexed by atomic number. Every model stores the ones it used."""

import contextlib
import functools
import warnings

import numpy as np
from pymatgen.core import Element

HEAVIEST = 118


@functools.cache
def symbol(atomic_number: int) -> str:
    return str(Element.from_Z(int(atomic_number)).symbol)


def _column(*attributes: str) -> np.ndarray:
    """The first of the attributes that pymatgen knows for each element, else NaN."""
    column = np.full(HEAVIEST + 1, np.nan)
    with warnings.catch_warnings(action="ignore"):  # pymatgen warns about each gap in its table
        for number in range(1, HEAVIEST + 1):
            with contextlib.suppress(KeyError, StopIteration):
                values = (getattr(Element.from_Z(number), name) for name in attributes)
                column[number] = next(value for value in values if value is not None)
    return column


@functools.cache
def atomic_radii() -> np.ndarray:
    """Radii in angstrom; NaN where none is known."""
    return _column("atomic_radius_calculated", "atomic_radius")


@functools.cache
def periodic_table_features() -> np.ndarray:
    """One-hot group and period, then standardised properties, with 0 for a gap."""
    number = np.arange(HEAVIEST + 1)
    f_block = ((number >= 58) & (number <= 71)) | ((number >= 90) & (number <= 103))
    group = np.where(f_block, 19, _column("group"))
    categories = [group[:, None] == np.arange(1, 20), _column("row")[:, None] == np.arange(1, 8)]
    properties = np.column_stack(
        [
            _column("X"),
            atomic_radii(),
            _column("ionization_energy"),
            _column("electron_affinity"),
            _column("mendeleev_no"),
            np.log(_column("molar_volume")),
            _column("melting_point"),
            np.where(f_block, (number - 57) % 32, 0),
        ]
    )
    standardised = (properties - np.nanmean(properties, 0)) / np.nanstd(properties, 0)
    return np.hstack([*categories, np.nan_to_num(standardised)]).astype(np.float32)
