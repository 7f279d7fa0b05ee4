"""The blocks of CGNN."""
