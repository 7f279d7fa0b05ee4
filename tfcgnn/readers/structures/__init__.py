"""Crystals from structure files, text and objects."""
