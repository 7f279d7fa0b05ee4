"""From a CIF's listed sites to all the sites of its cell, in time linear in their number."""

import functools
import warnings

import numpy as np
from pymatgen.core import SymmOp
from pymatgen.io.cif import CifBlock, CifParser
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from tfcgnn.errors import InputError

SAME_POSITION = 0.03  # angstrom; covers coordinates such as 0.333 and 0.667
MAX_COPIES = 1_000_000  # listed sites times symmetry operations
_MAX_COINCIDENCES = 20_000_000
_OPERATIONS = ("_symmetry_equiv_pos_as_xyz", "_space_group_symop_operation_xyz")
_MAGNETIC = ("_space_group_symop_magn_operation_xyz", "_space_group_symop_magn_xyz")
_CENTRINGS = "_space_group_symop_magn_centering_xyz"
# The tags that pymatgen looks a group up by, in its own letter case.
_GROUP_NAMES = (
    "_symmetry_space_group_name_H-M",
    "_space_group_name_H-M_alt",
    "_space_group_IT_number",
    "_symmetry_Int_Tables_number",
)


def operations_of(tags: dict[str, list[str]]) -> np.ndarray:
    """The block's symmetry operations as affine matrices. `tags` are in lower case."""
    for listed in (*_MAGNETIC, *_OPERATIONS):
        if tags.get(listed):
            operations = np.array([_affine(text) for text in tags[listed]])
            centrings = tags.get(_CENTRINGS, []) if listed in _MAGNETIC else []
            _check_copies(len(operations) * len(centrings))
            shifts = np.array([_affine(text) for text in centrings or ["x,y,z"]])
            return np.asarray(shifts[:, None] @ operations).reshape(-1, 4, 4)
    if any(tag.startswith("_space_group_magn") for tag in tags):
        raise InputError("it names a magnetic group but lists no operations. Export it with them.")
    return _operations_by_name(tags)


@functools.lru_cache(4096)
def _affine(text: str) -> np.ndarray:
    parts = text.lower().split(",")[:3]  # a magnetic operation has a fourth, for time reversal
    matrix = SymmOp.from_xyz_str(",".join(parts)).affine_matrix
    stray = set("".join(parts)) - set("xyz0123456789+-/.* ")
    if stray or len(parts) < 3 or abs(abs(np.linalg.det(matrix)) - 1) > 1e-6:
        raise InputError(f"'{text[:40]}' is not a symmetry operation. Correct it.")
    return np.asarray(matrix)


def _operations_by_name(tags: dict[str, list[str]]) -> np.ndarray:
    names = {tag: tags[tag.lower()][0] for tag in _GROUP_NAMES if tags.get(tag.lower())}
    names = {tag: name for tag, name in names.items() if name not in ("?", ".", "")}
    given = [*names.values(), *(tags[tag][0] for tag in tags if tag.endswith("name_hall"))][:1]
    with warnings.catch_warnings(action="ignore"):
        # One tag only: a number must not stand in for a name, whose setting it does not carry.
        block = CifBlock(dict(list(names.items())[:1]), [], "")
        operations = CifParser.from_str("").get_symops(block)
    if len(operations) == 1 and given and given[0].replace(" ", "") not in ("P1", "1", "?", "."):
        raise InputError(
            f"it lists no symmetry operations, and its space group '{given[0][:40]}' is not known. "
            "Export it with the operations, or in P1."
        )
    return np.array([operation.affine_matrix for operation in operations])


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
    _, first, counts = np.unique(position_of, return_index=True, return_counts=True)
    # The mean of a site's copies lies exactly on its special position, however it was rounded.
    offsets = (copies - copies[first][position_of] + 0.5) % 1.0 - 0.5
    positions = copies[first]
    np.add.at(positions, position_of, offsets / counts[position_of, None])
    occupants: list[list[int]] = [[] for _ in first]
    for position, site in np.unique(np.column_stack([position_of, listed]), axis=0).tolist():
        occupants[position].append(site)
    return positions, occupants
