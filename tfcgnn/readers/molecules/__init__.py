"""Molecules, through RDKit, which is loaded only once one is met."""
