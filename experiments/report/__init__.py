"""The report: one self-contained page, and its table of verdicts as Markdown and LaTeX.

It is made from saved runs alone. Nothing is simulated, and a damaged run is listed and stops nothing.

- `folders` finds the runs to cover.
- `contents` reads each run, and each sweep, into what the page shows of it.
- `layout` chooses the place of each figure.
- `build` fills the templates, with `mathematics` to typeset the claims.
"""

from .build import build_report

__all__ = ["build_report"]
