"""Crystals from the dicts of pymatgen, JARVIS, ASE and OPTIMADE, and from their text.

The libraries' own decoders are not used: they import the modules, and allocate the arrays, that a
file names.
"""

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals.crystal import Crystal
from tfcgnn.readers import files
from tfcgnn.readers.structures import checks, objects

MAX_LITERAL = 4 * files.MEBIBYTE  # Python's parser needs hundreds of bytes for each number
_NUMPY_SCALAR = re.compile(r"\bnp\.(?:\w+(?=\()|(True|False)_)")

Content = Mapping[str, Any]


def _pymatgen(content: Content) -> Crystal:
    if "lattice" not in content:
        raise objects.no_cell()
    sites = objects.sites_of(
        ((species["element"], species.get("occu", 1)) for species in site["species"])
        for site in content["sites"]
    )
    coordinates = [site["abc"] for site in content["sites"]]
    return objects.crystal_of(content["lattice"]["matrix"], coordinates, sites, cartesian=False)


def _jarvis(content: Content) -> Crystal:
    if (cartesian := content.get("cartesian")) not in (True, False):
        raise InputError("it does not say if its coords are Cartesian. Set 'cartesian'.")
    sites = objects.ordered_sites(content["elements"])
    return objects.crystal_of(content["lattice_mat"], content["coords"], sites, cartesian=cartesian)


def _ase(content: Content) -> Crystal:
    def plain(value: Any) -> Any:
        while isinstance(value, Mapping):  # an encoded cell or array
            value = value["array"] if "array" in value else value["__ndarray__"][2]
        return value

    sites = objects.ase_sites(
        plain(content["numbers"]),
        (content.get("info") or {}).get("occupancy"),
        plain(content.get("spacegroup_kinds")),
    )
    positions = np.reshape(plain(content["positions"]), (-1, 3))
    return objects.crystal_of(plain(content.get("cell")), positions, sites, cartesian=True)


def _wrapped_ase(content: Content) -> Crystal:
    """As pymatgen stores ASE's atoms."""
    return _ase(files.parse_json(content["atoms_json"]) | {"info": content.get("atoms_info")})


def _optimade(content: Content) -> Crystal:
    if content.get("assemblies") is not None and len(content["assemblies"]):
        raise InputError("its sites are alternatives (assemblies). Give one ordered structure.")
    vectors = content.get("lattice_vectors")
    if vectors is None or any(vector is None or None in list(vector) for vector in vectors):
        raise objects.no_cell()
    species = {} if content.get("species") is None else {s["name"]: s for s in content["species"]}
    shares = {
        name: [
            (symbol, share)
            for symbol, share in zip(kind["chemical_symbols"], kind["concentration"], strict=True)
            if symbol != "vacancy"
        ]
        for name, kind in species.items()
    }
    contents = [shares.get(name, [(name, 1.0)]) for name in content["species_at_sites"]]
    filled = [index for index, pairs in enumerate(contents) if pairs]
    positions = objects.rows_of(content["cartesian_site_positions"], len(contents))[filled]
    sites = objects.sites_of(contents[index] for index in filled)
    formula = checks.formula_of(content.get("chemical_formula_reduced"))
    features = content.get("structure_features")
    if features is not None and {"implicit_atoms", "site_attachments"} & set(features):
        objects.warn(objects.left_out("it gives no positions for some of its atoms"))
    elif (sites.occupancies == 1).all():  # the formula of a disordered cell is rounded at will
        for message in checks.mismatch(sites, formula).messages():
            objects.warn(message)
    return objects.crystal_of(vectors, positions, sites, cartesian=True)


# Each kind of dict, by a key that only it has.
_READERS: dict[str, Callable[[Content], Crystal]] = {
    "sites": _pymatgen,
    "lattice_mat": _jarvis,
    "positions": _ase,
    "atoms_json": _wrapped_ase,
    "cartesian_site_positions": _optimade,
}
_QUOTED_KEY = re.compile(f"[\"']({'|'.join(_READERS)})[\"']")


def _unwrapped(content: Content) -> Content:
    """An OPTIMADE entry has its structure one level down."""
    return inner if isinstance(inner := content.get("attributes"), Mapping) else content


def _reader_of(content: Content) -> Callable[[Content], Crystal] | None:
    # A table's column may have such a name too, but then holds a number or nothing.
    found = (key for key in _READERS if not isinstance(content.get(key), int | float | None))
    return next(
        (_READERS[key] for key in found if key != "positions" or "numbers" in content), None
    )


def is_structure_dict(content: Any) -> bool:
    return isinstance(content, Mapping) and _reader_of(_unwrapped(content)) is not None


def is_structure_text(text: str) -> bool:
    return text.lstrip().startswith("{") and bool(_QUOTED_KEY.search(text))


def from_dict(content: Content) -> Crystal:
    content = _unwrapped(content)
    if (read := _reader_of(content)) is None:
        raise objects.NotAStructureError(
            "it is not a structure. Give one as pymatgen, ASE, JARVIS or OPTIMADE writes it."
        )
    return read(content)


def parsed(text: str) -> Any:
    if not re.match(r"[\s\[]*\{\s*'", text):
        return files.parse_json(text)
    if len(text) > MAX_LITERAL:
        raise InputError(
            f"it is a Python dict of more than {MAX_LITERAL // files.MEBIBYTE} MiB. "
            "Write it with json.dumps."
        )
    literal = _NUMPY_SCALAR.sub(r"\1", re.sub(r"\bnan\b", "None", text.strip()))
    return ast.literal_eval(literal)


def read_json(text: str) -> list[Crystal]:
    """From JSON, or from a dict as Python prints it: one structure, or several."""
    content = parsed(text)
    if isinstance(content, dict) and not is_structure_dict(content):
        if isinstance(content.get("ids"), list) and "nextid" in content:  # ASE's database
            content = [content[str(row)] for row in dict.fromkeys(content["ids"])]
        else:  # OPTIMADE's response, or one of pymatgen's entries and documents
            content = content.get("data") or content.get("structure")
    items = content if isinstance(content, list) and content else [content]
    return [from_dict(item if isinstance(item, dict) else {}) for item in items]
