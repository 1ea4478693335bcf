"""One self-contained page, and its table of verdicts, from saved runs. Nothing is simulated."""

from .build import build_report

__all__ = ["build_report"]
