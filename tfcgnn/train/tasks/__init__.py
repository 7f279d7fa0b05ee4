"""Regression and classification: their losses, scores and plots."""
