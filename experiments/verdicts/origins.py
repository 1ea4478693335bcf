"""A re-export of `tightest`, which is defined in `looseness`."""

from .looseness import tightest

__all__ = ["tightest"]
