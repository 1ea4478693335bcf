"""Figures, drawn from saved runs alone."""
