"""Estimators pickled by versions 0.1.0 and 0.2.0 look here for the class of their state. See compatibility.py."""

from ..compatibility import Stream
from ..estimator.sketch import Sketch

__all__ = ["Sketch", "Stream"]
