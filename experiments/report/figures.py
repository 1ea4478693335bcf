"""Where on the page each run's figure stands. It is embedded there alone, and linked from elsewhere."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass

from ..figures import caption
from .claims import ReportedClaim
from .runs import Run


@dataclass(frozen=True)
class Figure:
    number: int
    home: ReportedClaim | Run
    caption: str
    uri: str


def place_figures(claims: Sequence[ReportedClaim], runs: Sequence[Run]) -> dict[Run, Figure]:
    """Under the first claim that the run stands for; failing that, with the run itself."""
    homes: dict[Run, ReportedClaim | Run] = {}
    for claim in claims:
        # The audit's figure is of all its claims at once.
        if claim.shown.run.experiment != "audit":
            homes.setdefault(claim.shown.run, claim)
    for run in runs:
        homes.setdefault(run, run)
    drawn = [run for run in homes if run.png]
    return {
        run: Figure(
            n, homes[run], caption(run.experiment), f"data:image/png;base64,{b64encode(run.png).decode()}"
        )
        for n, run in enumerate(drawn, 1)
    }
