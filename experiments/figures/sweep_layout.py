"""What goes where in the figure of a sweep: its panels, the key along the x axis, and the runs of each curve.

All of it is read from sweep.csv, which has a row for each run. A measurement there has up to four columns, such as
`rate`, `rate_low`, `rate_high` and `rate_predicted`. If a run has several cases, each has its own columns, which end
with the name of the case in brackets, as in `rate_low[d_100]`. The columns of a claim end with its id, as in
`least_constant_low.mine`.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from krasulina_core.errors import InputError

from ..store.sweep_table import label, spelt, swept_keys

# The quantities that a panel can show, with the label of its y axis.
FITS = {
    "rate": "rate per step",
    "slope": "log–log slope of mean Δ",
    "level": "(t + t₀)·mean Δ",
    "plateau": "plateau of Δ",
}
QUANTITIES = {**FITS, "last_mean": "mean Δ at the last step", "escape": "P(outside the basin)"}
# Those that each claim has for itself. They are drawn only on request.
CLAIM_QUANTITIES = {"slack": "slack: bound over measured", "least_constant": "least constant C"}
# In place of a quantity, for a panel of the runs' verdicts.
VERDICT = "verdict"


def column(table: pd.DataFrame, name: str) -> "pd.Series[Any]":
    """A column of the table, which is all NaN if no run has it."""
    return table[name] if name in table else pd.Series(np.nan, index=table.index)


class SweepCurve(NamedTuple):
    """The runs of one curve. Runs at one x differ only in their seeds."""

    name: str
    rows: pd.DataFrame
    ending: str  # of the columns of its case or its claim

    def values(self, name: str) -> "pd.Series[Any]":
        """A column, such as `rate_low`, for the runs and the case or claim of this curve."""
        return column(self.rows, name + self.ending)


class SweptAxis(NamedTuple):
    """The x axis: its key, and the place of each run. If the key is no number, `names` has its value at each place."""

    key: str
    places: "pd.Series[float]"
    names: list[str] | None = None


@dataclass(frozen=True)
class Layout:
    """The x axis of a sweep's panels, the curves in each, and the quantities that get a panel."""

    x: SweptAxis
    curves: list[SweepCurve]
    quantities: list[str]

    @classmethod
    def of(cls, table: pd.DataFrame, measurement: str | None = None) -> "Layout":
        """The layout of the whole figure, or of one `measurement`, such as `rate`, `slack` or `slack.<claim id>`."""
        x = _swept_axis(table)
        if measurement is None or measurement in QUANTITIES:
            endings = _case_endings(table)
            quantities = [measurement] if measurement else _quantities(table, endings)
            return cls(x, _curves(table, x, endings, shown_by="last_step"), quantities)

        endings = _claim_endings(table, measurement)
        quantity = measurement.partition(".")[0]
        return cls(x, _curves(table, x, endings, shown_by="verdict"), [quantity])


def _swept_axis(table: pd.DataFrame) -> SweptAxis:
    """The x axis takes the first swept key that is a number; failing that the first key, and `seed` last of all."""
    keys = [key for key in swept_keys(table) if key != "seed"]
    for key in keys:
        if table[key].dtype.kind in "if" and not np.isinf(table[key]).any():
            return SweptAxis(key, table[key].astype(float))

    # A sweep of one run has no swept key, but it has that run's number.
    key = [*keys, *swept_keys(table), "run"][0]
    values = list(table[key].dropna().unique())
    places = table[key].map({value: float(place) for place, value in enumerate(values)})
    return SweptAxis(key, places, names=[spelt(value) for value in values])


def _case_endings(table: pd.DataFrame) -> list[str]:
    """The ending of each case's columns: `[name]`, or nothing for runs of one case. Every case has a `last_step`."""
    endings = []
    for name in map(str, table.columns):
        if name == "last_step" or name.startswith("last_step["):
            endings.append(name.removeprefix("last_step"))
    return endings or [""]


def _claim_endings(table: pd.DataFrame, measurement: str) -> list[str]:
    """The ending `.<claim id>` of each claim that a measurement asks for, and that has a value of it in some run."""
    endings: dict[str, list[str]] = {}
    for name in map(str, table.dropna(axis=1, how="all").columns):
        quantity, _, claim_id = name.partition(".")
        if quantity in CLAIM_QUANTITIES:
            endings.setdefault(quantity, []).append(f".{claim_id}")
            endings[name] = [f".{claim_id}"]
    if measurement not in endings:
        choices = ", ".join([*QUANTITIES, *endings])
        raise InputError(f"in this sweep, measurement must be one of {choices}, not {measurement!r}")
    return endings[measurement]


def _curves(table: pd.DataFrame, x: SweptAxis, endings: list[str], *, shown_by: str) -> list[SweepCurve]:
    """A curve for each case or claim at each combination of the swept keys, but for the x axis's key and the seed.

    A value in the column `shown_by`, with an ending, shows that a run has that case or claim.
    """
    other_keys = [key for key in swept_keys(table) if key not in (x.key, "seed")]
    placed = table[x.places.notna()]
    row_labels = [label({key: row[key] for key in other_keys}) for _, row in placed.iterrows()]

    curves = []
    for keys_label in dict.fromkeys(row_labels):
        rows = placed[[row_label == keys_label for row_label in row_labels]]
        ran = [ending for ending in endings if column(rows, shown_by + ending).notna().any()]
        # Runs that gave no result still get a curve, on which they are marked.
        for ending in ran or endings[:1]:
            case_or_claim = ending.removeprefix(".").removeprefix("[").removesuffix("]")
            name = ", ".join(part for part in (keys_label, case_or_claim) if part)
            curves.append(SweepCurve(name, rows, ending))
    return curves


def _quantities(table: pd.DataFrame, endings: list[str]) -> list[str]:
    """The fits; escapes, if there were any; and the last mean where a run has no fit. Failing all, the verdicts."""

    def values(quantity: str) -> pd.DataFrame:
        return pd.concat([column(table, quantity + ending) for ending in endings], axis=1)

    def runs_with(quantity: str) -> "pd.Series[bool]":
        return values(quantity).notna().any(axis=1)

    quantities = [fit for fit in FITS if runs_with(fit).any()]
    if (values("escape") > 0).any(axis=None):
        quantities.append("escape")
    runs_with_a_fit = pd.concat([runs_with(fit) for fit in FITS], axis=1).any(axis=1)
    if (runs_with("last_mean") & ~runs_with_a_fit).any():
        quantities.append("last_mean")

    if quantities:
        return quantities
    # Upper limits on escapes that were never seen are still a measurement.
    return ["escape"] if runs_with("escape").any() else [VERDICT]
