"""The names of sets and features, as the schemas spell them."""

ATOMS = "atoms"
BONDS = "bonds"

ATOMIC_NUMBER = "atomic_number"
OCCUPANCY = "occupancy"
MULTIPLICITY = "multiplicity"
