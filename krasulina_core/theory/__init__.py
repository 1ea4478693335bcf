"""Hypotheses, constants, bounds and predictions, as pure functions."""
