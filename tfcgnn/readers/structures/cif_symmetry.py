"""From a CIF's listed sites to all the sites of its cell, in time linear in their number."""

import contextlib
import functools
import re

import numpy as np
from pymatgen.core import SymmOp
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from tfcgnn.errors import InputError
from tfcgnn.readers.structures.cif_syntax import Tags, first

SAME_POSITION = 0.03  # angstrom; covers coordinates such as 0.333 and 0.667
MAX_COPIES = 1_000_000  # listed sites times symmetry operations
MAX_OPERATIONS = 20_000
_MAX_COINCIDENCES = 20_000_000
_OPERATION = re.compile(",".join([r"[-+xyz0-9/. ]{1,60}"] * 3))
_OPERATIONS = ("_symmetry_equiv_pos_as_xyz", "_space_group_symop_operation_xyz")
_MAGNETIC = ("_space_group_symop_magn_operation_xyz", "_space_group_symop_magn_xyz")
_CENTRINGS = "_space_group_symop_magn_centering_xyz"


def listed_operations(tags: Tags) -> np.ndarray | None:
    """The symmetry operations that the block lists, as affine matrices."""
    for tag in (*_MAGNETIC, *_OPERATIONS):
        if first(tags, tag):
            operations = _affines(tags[tag])
            if tag not in _MAGNETIC or not tags.get(_CENTRINGS):
                return operations
            _check_copies(len(operations) * len(tags[_CENTRINGS]))
            return np.asarray(_affines(tags[_CENTRINGS])[:, None] @ operations).reshape(-1, 4, 4)
    if any(tag.startswith("_space_group_magn") for tag in tags):
        raise InputError("it names a magnetic group but lists no operations. Export it with them.")
    return None


def _affines(texts: list[str]) -> np.ndarray:
    if texts[0].count(",") == 1:  # `x, y, z` without quotes is three values
        texts = "\n".join(texts).replace(",\n", ",").split("\n")
    if len(texts) > MAX_OPERATIONS:
        raise InputError(
            f"it lists more than {MAX_OPERATIONS:,} symmetry operations. Give it in P1."
        )
    return np.array([_affine(text) for text in texts])


@functools.lru_cache(4096)
def _affine(text: str) -> np.ndarray:
    """gemmi's own parser only takes translations in 24ths, which supercells do not keep to."""
    # A magnetic operation has a fourth part, for time reversal.
    plain = ",".join(text.lower().replace("*", "").split(",")[:3])
    if _OPERATION.fullmatch(plain):
        with contextlib.suppress(ValueError, ZeroDivisionError):
            matrix = SymmOp.from_xyz_str(plain).affine_matrix
            if abs(abs(np.linalg.det(matrix)) - 1) <= 1e-6:
                return np.asarray(matrix)
    raise InputError(f"'{text[:40]}' is not a symmetry operation. Correct it.")


def _check_copies(count: int) -> None:
    if count > MAX_COPIES:
        raise InputError(
            f"its symmetry operations make more than {MAX_COPIES:,} copies of its sites. "
            "Give a smaller cell."
        )


def expand(
    frac_coords: np.ndarray, operations: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, list[list[int]]]:
    """The distinct positions in the cell, and for each the listed sites that occupy it."""
    _check_copies(len(frac_coords) * len(operations))
    copies = np.einsum("oij,sj->soi", operations[:, :3, :3], frac_coords) + operations[:, :3, 3]
    copies = copies.reshape(-1, 3) % 1.0 % 1.0  # twice, as a tiny negative number first becomes 1.0
    listed = np.arange(len(copies)) // len(operations)

    tree = cKDTree(copies * lengths % lengths, boxsize=lengths)
    could_be_too_many = len(copies) ** 2 > _MAX_COINCIDENCES
    if could_be_too_many and tree.count_neighbors(tree, SAME_POSITION) > _MAX_COINCIDENCES:
        raise InputError("thousands of its sites overlap. Check the coordinates and the cell.")
    pairs = tree.query_pairs(SAME_POSITION, output_type="ndarray")
    if not len(pairs):
        return copies, listed[:, None].tolist()

    links = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (len(copies),) * 2)
    _, position_of = connected_components(links, directed=False)
    _, earliest, counts = np.unique(position_of, return_index=True, return_counts=True)
    # The mean of a site's copies lies exactly on its special position, however it was rounded.
    offsets = (copies - copies[earliest][position_of] + 0.5) % 1.0 - 0.5
    positions = copies[earliest]
    np.add.at(positions, position_of, offsets / counts[position_of, None])
    occupants: list[list[int]] = [[] for _ in earliest]
    for position, site in np.unique(np.column_stack([position_of, listed]), axis=0).tolist():
        occupants[position].append(site)
    return positions, occupants
