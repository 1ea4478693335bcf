"""Estimators that versions 0.1 and 0.2 pickled name their state's class in this module."""

from ..estimator.sketch import Sketch, Stream

__all__ = ["Sketch", "Stream"]
