"""The figure of `audit`: a row for each statement, with a mark for how loose it is."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..store.saved import SavedRun
from ..store.summary import ClaimRecord
from ..verdicts.looseness import ChanceOfFailure, Looseness, looseness
from ..verdicts.shapes import Measure
from .scales import log_axis, positive_range
from .style import BLUE, GREY, RED, SKY, legend_below, titled_figure, wrap

CAPTION = (
    "How many times larger one side of each statement is than the other. At 1 a step gives nothing away in its "
    "worst case; a filled mark far to the right is a constant lost on every instance tried. Whole-trajectory "
    "claims show their looseness in one small run, as the table of verdicts gives it."
)
LARGEST_SHOWN = 1e6
ROW_INCHES = 0.22
# The `case` of a one-step statement, which is searched for a counterexample. Every other claim is judged on a run.
SEARCHED = "search"


class _Mark(NamedTuple):
    """A kind of point, which has one entry in the legend."""

    label: str
    marker: str
    colour: str
    hollow: bool = False


class _Point(NamedTuple):
    ratio: float
    row: int


CLOSEST_INSTANCE = _Mark("closest instance found", "o", BLUE)
MEDIAN_INSTANCE = _Mark("median instance", "o", BLUE, hollow=True)
RATIO_OF_RATES = _Mark("a run: ratio of the rates", "D", GREY)
RATIO_AT_THE_END = _Mark("a run: ratio at its end", "s", GREY)
RATIO_AT_ITS_CLOSEST = _Mark("a run: ratio at its closest", "^", GREY)


def draw(run: SavedRun) -> Figure:
    """A statement that holds gets a mark at its ratio. Any other, and any chance, has its verdict in words."""
    claims = run.typed.claims
    config = run.typed.config
    instances = f"{config['audit']['instances']:,.0f} random instances"
    figure = titled_figure(
        "The audit: which steps were refuted, and how tight the others are",
        [f"{instances} of each one-step statement, then a search; seed {config['seed']}"],
        width=8.6,
        height=2.2 + ROW_INCHES * len(claims),
    )
    axes = figure.subplots()

    points: defaultdict[_Mark, list[_Point]] = defaultdict(list)
    for row, claim in enumerate(claims):
        if not _has_ratio(claim):
            _write_verdict(axes, row, claim)
            continue
        ratio = _ratio(claim)
        points[_mark_for(claim)].append(_Point(ratio, row))
        # Tightness is the smaller side over the larger.
        typical_tightness = claim.numbers.get("typical_tightness")
        if typical_tightness:
            median = min(1 / typical_tightness, LARGEST_SHOWN)
            axes.plot([ratio, median], [row, row], color=SKY, lw=1.5, zorder=1)
            points[MEDIAN_INSTANCE].append(_Point(median, row))
    for mark, marked in points.items():
        _draw_points(axes, mark, marked)

    _ratio_axis(axes, 0.8, [point.ratio for marked in points.values() for point in marked])
    axes.set_xlabel("the larger side over the smaller (shown up to 10⁶)")
    axes.set_yticks(range(len(claims)), _row_labels(claims), fontsize=8.5)
    _rows_from_the_top(axes)
    legend_below(axes, columns=3)
    return figure


def panel(axes: Axes, run: SavedRun) -> None:
    """The ratio of each claim that has one, and a cross for each that is violated. Each needs a line's height."""
    holding = [claim for claim in run.typed.claims if _has_ratio(claim)]
    ratios = [_ratio(claim) for claim in holding]
    # The ids are categories, so that several runs on these axes share their rows.
    (line,) = axes.plot(ratios, [claim.id for claim in holding], marker="o", ls="", label="holds")

    violated = [claim.id for claim in run.typed.claims if claim.verdict == "violated"]
    if violated:
        axes.plot([1] * len(violated), violated, marker="x", ls="", color=line.get_color(), label="violated")

    _ratio_axis(axes, 0.7, ratios)
    axes.set_xlabel("slack")
    _rows_from_the_top(axes)


def _row_labels(claims: Sequence[ClaimRecord]) -> list[str]:
    """The claims' ids. One id may be judged both on a run and by a search, and is then told apart."""
    on_runs = {claim.id for claim in claims if claim.case != SEARCHED}
    labels = []
    for claim in claims:
        is_repeated = claim.case == SEARCHED and claim.id in on_runs
        labels.append(wrap(f"{claim.id} (searched)" if is_repeated else claim.id, 40))
    return labels


def _has_ratio(claim: ClaimRecord) -> bool:
    return claim.verdict == "holds" and bool(claim.slack) and isinstance(looseness([claim]), Looseness)


def _looseness(claim: ClaimRecord) -> Looseness:
    """That of a claim which has a ratio, as the table of verdicts gives it."""
    loose = looseness([claim])
    assert isinstance(loose, Looseness)
    return loose


def _ratio(claim: ClaimRecord) -> float:
    return min(_looseness(claim).least, LARGEST_SHOWN)


def _mark_for(claim: ClaimRecord) -> _Mark:
    if claim.case == SEARCHED:
        return CLOSEST_INSTANCE
    marks = {Measure.RATE: RATIO_OF_RATES, Measure.END: RATIO_AT_THE_END}
    return marks.get(_looseness(claim).measure, RATIO_AT_ITS_CLOSEST)


def _write_verdict(axes: Axes, row: int, claim: ClaimRecord) -> None:
    violated = claim.verdict == "violated"
    words = claim.verdict.replace("_", " ")
    loose = looseness([claim])
    if isinstance(loose, ChanceOfFailure):
        words += f": {loose.cell}"
    elif violated and claim.evidence == "exact":
        words += ": a counterexample is confirmed"
    axes.annotate(
        words,
        xy=(1, row),
        xytext=(8, 0),
        textcoords="offset points",
        va="center",
        fontsize=8,
        color=RED if violated else GREY,
    )


def _draw_points(axes: Axes, mark: _Mark, points: list[_Point]) -> None:
    axes.plot(
        [point.ratio for point in points],
        [point.row for point in points],
        mark.marker,
        color=mark.colour,
        mfc="white" if mark.hollow else mark.colour,
        ms=5.5,
        # Where the two coincide, a filled mark covers a hollow one.
        zorder=2 if mark.hollow else 3,
        label=mark.label,
    )


def _ratio_axis(axes: Axes, low: float, ratios: list[float]) -> None:
    """Make the x axis logarithmic from `low`, up to 100 at least."""
    _, high = positive_range(ratios)
    log_axis(axes, "x", low, max(100, high))


def _rows_from_the_top(axes: Axes) -> None:
    rows = len(axes.get_yticks())
    axes.set_ylim(rows - 0.4, -0.6)
