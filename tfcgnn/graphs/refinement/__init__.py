"""Colour refinement and quotients."""
