"""A small file of each structure format. Nothing here loads TensorFlow."""

import json
import warnings

from tfcgnn.cli.descriptions import contents
from tfcgnn.readers.structures.formats import crystals_in


def read(source):
    """The formula of each crystal, and the warnings."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        crystals = crystals_in(source)
    return [contents(crystal.sites) for crystal in crystals], [str(w.message) for w in caught]


def cif(cell, *rows, group=None, columns="label", axes="fract", extra="", **items):
    """`cell` is one length, three, or three with their angles."""
    cell = [cell] * 3 if isinstance(cell, float) else list(cell)
    names = [*(f"length_{axis}" for axis in "abc"), "angle_alpha", "angle_beta", "angle_gamma"]
    lines = [
        f"_cell_{name} {value}" for name, value in zip(names, [*cell, 90, 90, 90], strict=False)
    ]
    tags = {
        "group": "_symmetry_space_group_name_H-M",
        "hall": "_space_group_name_Hall",
        "number": "_space_group_IT_number",
        "code": "_space_group_IT_coordinate_system_code",
        "formula": "_chemical_formula_sum",
        "z": "_cell_formula_units_Z",
    }
    given = {"group": group, **items}
    lines += [f"{tags[key]} '{value}'" for key, value in given.items() if value is not None]
    lines += [extra, "loop_", *(f"_atom_site_{name}" for name in columns.split())]
    lines += [*(f"_atom_site_{axes}_{axis}" for axis in "xyz"), *rows]
    return "\n".join(["data_sample", *lines, ""])


def operations(*triplets):
    return "\n".join(["loop_", "_space_group_symop_operation_xyz", *triplets])


POSCAR = """K I
1.0
4.2 0 0
0 4.3 0
0 0 4.4
K I
1 1
Selective dynamics
Cartesian
0 0 0 T T F
2.1 2.15 2.2 F F F
"""
PW_INPUT = """&CONTROL
  calculation = 'relax', outdir = './tmp/'
/
&SYSTEM
  ibrav = 2, A = 5.65 ! celldm(1) = 1
  nat = 2 ntyp = 2
/
ATOMIC_SPECIES
Ga1 69.7 Ga.pbe.UPF
As  74.9 As.pbe.UPF
ATOMIC_POSITIONS {alat}
Ga1 0.0d0 0 0  0 0 0
As  1/4 (1-0.5)/2 2^(-2)
K_POINTS automatic
4 4 4 0 0 0
"""
PW_OUTPUT = """
     Program PWSCF v.7.2 starts on  1Jan2024 at 12: 0: 0
     number of atoms/cell      =            2
     celldm(1)=   8.000000  celldm(2)=   0.000000  celldm(3)=   0.000000

     crystal axes: (cart. coord. in units of alat)
               a(1) = (   1.000000   0.000000   0.000000 )
               a(2) = (   0.000000   1.000000   0.000000 )
               a(3) = (   0.000000   0.000000   1.250000 )

     atomic species   valence    mass     pseudopotential
        K              9.00    39.09830     K ( 1.00)
        In             7.00   126.90447     I ( 1.00)

     site n.     atom                  positions (alat units)
         1           K   tau(   1) = (   0.0000000   0.0000000   0.0000000  )
         2           In  tau(   2) = (   0.5000000  -0.5000000   0.6250000  )
"""
PW_RELAXATION = f"""{PW_OUTPUT}
ATOMIC_POSITIONS (crystal)
K   0.0 0.0 0.0
In  0.5 0.5 0.45

Begin final coordinates
CELL_PARAMETERS (alat=  8.00000000)
   1.1 0.0 0.0
   0.0 1.1 0.0
   0.0 0.0 1.2

ATOMIC_POSITIONS (crystal)
K   0.0 0.0 0.0
In  0.5 0.5 0.4
End final coordinates
"""
LAMMPS = """Potassium iodide

2 atoms
2 atom types

-1.0 3.2 xlo xhi
0 4.3 ylo yhi
0 4.4 zlo zhi
0.5 0 0 xy xz yz

Masses

1 126.90447
2 39.0983

Atoms # charge

2 1 -1.0 2.35 2.15 2.2 0 0 0
1 2 1.0 0 0 0 0 0 0

Velocities

1 0 0 0
2 0 0 0
"""


def _vasprun_structure(length):
    basis = f"<v>{length} 0 0</v><v>0 {length} 0</v><v>0 0 {length}</v>"
    return f"""<structure>
<crystal><varray name="basis">{basis}</varray></crystal>
<varray name="positions"><v>0 0 0</v><v>0.5 0.5 0.5</v></varray>
</structure>"""


VASPRUN = f"""<?xml version="1.0" encoding="ISO-8859-1"?>
<modeling>
<atominfo><atoms>2</atoms><array name="atoms"><set>
<rc><c>K </c><c>1</c></rc><rc><c>I </c><c>2</c></rc>
</set></array></atominfo>
{_vasprun_structure(4.0)}
<calculation>{_vasprun_structure(4.5)}</calculation>
</modeling>
"""
_CELL, _POSITIONS = [[4, 0, 0], [0, 4, 0], [0, 0, 4]], [[0, 0, 0], [2, 2, 2]]
_JARVIS = {"lattice_mat": _CELL, "coords": _POSITIONS, "elements": ["K", "I"], "cartesian": True}
_ASE = {"cell": {"array": _CELL}, "numbers": {"__ndarray__": [[2], "int64", [19, 53]]}}
_OPTIMADE = {
    "chemical_formula_reduced": "IK",
    "lattice_vectors": _CELL,
    "cartesian_site_positions": _POSITIONS,
    "species_at_sites": ["K", "I"],
    "species": [{"name": s, "chemical_symbols": [s], "concentration": [1]} for s in "KI"],
}
_PYMATGEN = {
    "lattice": {"matrix": _CELL},
    "sites": [{"species": [{"element": s}], "abc": [x] * 3} for s, x in (("K", 0), ("I", 0.5))],
}
_PAIR = ("K1 K 1 0 0 0", "I1 '0.5I + 0.5I' 1.0(1) .5 .5 .5")
_TYPED = {"columns": "label type_symbol occupancy", "formula": "I K", "z": 1}

# Each holds one K and one I, but for the pw.x input.
FILES = {
    "listed.cif": cif(4.0, *_PAIR, group="P -1", extra=operations("x,y,z", "-x,-y,-z"), **_TYPED),
    "named.cif": cif(4.0, "K . . .", "I .5 .5 .5", group="P m -3 m", number=221),
    "hall.cif": cif(4.0, "K 0 0 0", "I 2 2 2", hall="-P 4 2 (x,y,z+1/2)", axes="Cartn"),
    "POSCAR": POSCAR,
    "vasprun.xml": VASPRUN,
    "pw.in": PW_INPUT,
    "scf.out": PW_OUTPUT,
    "relax.pwo": PW_RELAXATION,
    "data.KI": LAMMPS,
    "geometry.in": "lattice_vector 4 0 0\nlattice_vector 0 4 0\nlattice_vector 0 0 4\n"
    "atom_frac 0 0 0 K\natom_frac .5 .5 .5 I\n",
    "a.xyz": '2\nLattice="4 0 0 0 4 0 0 0 4" Properties=species:S:1:pos:R:3\nK 0 0 0\nI 2 2 2\n',
    "pymatgen.json": json.dumps(_PYMATGEN),
    "jarvis.json": json.dumps(_JARVIS),
    "literal.json": str(_JARVIS),
    "ase.json": json.dumps({"1": _ASE | {"positions": _POSITIONS}, "ids": [1], "nextid": 2}),
    "optimade.json": json.dumps({"data": [{"attributes": _OPTIMADE}]}),
}
