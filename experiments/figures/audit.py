"""The figure of `audit`."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..store.saved import SavedRun
from ..store.summary import ClaimRecord
from ..verdicts.looseness import Measure, looseness
from .style import BLUE, GREY, RED, SKY, fitted, legend_below, log_axis, picture, positive_range

CAPTION = (
    "How many times larger one side of each statement is than the other. At 1 a step gives nothing away in its "
    "worst case; a filled mark far to the right is a constant lost on every instance tried. Whole-trajectory "
    "claims show their looseness in one small run, as the table of verdicts gives it."
)
LARGEST_SHOWN = 1e6
SIMULATED: dict[Measure | None, tuple[str, str]] = {
    Measure.RATE: ("a run: ratio of the rates", "D"),
    Measure.END: ("a run: ratio at its end", "s"),
}
PROBABILITY = "a run: ratio of the chances, or its lower limit", "^"


def draw(run: SavedRun) -> Figure:
    claims, config = run.typed.claims, run.typed.config
    instances = f"{config['audit']['instances']:,.0f} random instances"
    text = f"{instances} of each one-step statement, then a search; seed {config['seed']}"
    figure = picture("The audit: which steps are true, and how tight", [text], 8.6, 2.2 + 0.22 * len(claims))
    axes = figure.subplots()
    points: dict[tuple[str, str, str, str], list[tuple[float, int]]] = {}
    for row, claim in enumerate(claims):
        if claim.verdict != "holds" or not claim.slack:
            false = claim.verdict == "violated"
            confirmed = false and claim.evidence == "exact"
            words = "violated: a counterexample is confirmed" if confirmed else claim.verdict
            axes.annotate(
                words,
                (1, row),
                (8, 0),
                textcoords="offset points",
                va="center",
                fontsize=8,
                color=RED if false else GREY,
            )
            continue
        slack, typical = _ratio(claim), claim.numbers.get("typical_tightness")
        if claim.case != "search":
            kind = SIMULATED.get(loose.measure if (loose := looseness([claim])) else None, PROBABILITY)
            points.setdefault((*kind, GREY, GREY), []).append((slack, row))
            continue
        points.setdefault(("closest instance found", "o", BLUE, BLUE), []).append((slack, row))
        if typical:
            median = min(1 / typical, LARGEST_SHOWN)
            axes.plot([slack, median], [row, row], color=SKY, lw=1.5, zorder=1)
            points.setdefault(("median instance", "o", BLUE, "white"), []).append((median, row))
    for (label, marker, edge, face), places in points.items():
        axes.plot(
            *zip(*places, strict=True),
            marker,
            color=edge,
            mfc=face,
            ms=5.5,
            zorder=2 + (face != "white"),
            label=label,
        )

    log_axis(
        axes, "x", 0.8, max(100, positive_range([x for places in points.values() for x, _ in places])[1])
    )
    axes.set_yticks(range(len(claims)), [fitted(claim.id, 40) for claim in claims], fontsize=8.5)
    axes.set(ylim=(len(claims) - 0.4, -0.6), xlabel="the larger side over the smaller (shown up to 10⁶)")
    legend_below(axes, columns=3)
    return figure


def _ratio(claim: ClaimRecord) -> float:
    return min(loose.least if (loose := looseness([claim])) else 1, LARGEST_SHOWN)


def panel(axes: Axes, run: SavedRun) -> None:
    """The slack of each claim that has one, and a cross for each that is violated. Each needs a line's height."""
    ids, slacks, false = [], [], []
    for claim in run.typed.claims:
        if claim.verdict == "violated":
            false.append(claim.id)
        elif claim.verdict == "holds" and claim.slack:
            ids.append(claim.id)
            slacks.append(_ratio(claim))
    colour = axes.plot(slacks, ids, marker="o", ls="", label="holds")[0].get_color()
    if false:
        axes.plot([1] * len(false), false, marker="x", ls="", color=colour, label="violated")
    log_axis(axes, "x", 0.7, max(100, positive_range(slacks)[1]))
    axes.set(xlabel="slack", ylim=(len(axes.get_yticks()) - 0.4, -0.6))
