"""Where on the page each run's figure stands. It is embedded there alone, and linked from elsewhere."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..figures import caption
from ..verdicts.conclusions import Conclusion
from .runs import Run


@dataclass(frozen=True)
class Figure:
    """With no `home` it is a headline."""

    number: int
    home: Conclusion | Run | None
    caption: str
    uri: str


def place_figures(
    headlines: Sequence[Run], claims: Sequence[Conclusion], runs: Mapping[str, Run]
) -> dict[Run, Figure]:
    """At the top, or under the first claim that the run stands for, or else with the run itself."""
    homes: dict[Run, Conclusion | Run | None] = dict.fromkeys(headlines)
    for claim in claims:
        # The audit's figure is of all its claims at once.
        if claim.shown.summary.experiment != "audit":
            homes.setdefault(runs[claim.shown.run], claim)
    for run in runs.values():
        homes.setdefault(run, run)
    drawn = [run for run in homes if run.png]
    return {
        run: Figure(
            n, homes[run], caption(run.experiment), f"data:image/png;base64,{b64encode(run.png).decode()}"
        )
        for n, run in enumerate(drawn, 1)
    }
