"""The place of each figure on the page. `verdicts.account` says which claims are told first, and which are folded."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..figures import caption
from ..verdicts.account import Account, Chapter
from ..verdicts.conclusions import Conclusion
from .contents import ReportedRun

# A theorem's chapter, the section of a claim or of a run, or None for the place above the folds.
Place = Chapter | Conclusion | ReportedRun | None


@dataclass(frozen=True)
class PlacedFigure:
    """The figure of a run. It is embedded at its `place` alone, and linked by its `number` from elsewhere."""

    number: int
    place: Place
    caption: str


def leading_run(account: Account, runs_by_name: Mapping[str, ReportedRun]) -> ReportedRun | None:
    """The run whose figure stands above the folds, on a page where no theorem has a main figure."""
    if any(chapter.headline for chapter in account.chapters):
        return None
    in_chapters = [claim for chapter in account.chapters for claim in chapter.claims]
    told = [*account.surprises, *in_chapters, *account.users, *account.others]
    if told:
        return runs_by_name[told[0].shown.run]
    return next(iter(runs_by_name.values()), None)


def place_figures(
    account: Account, runs_by_name: Mapping[str, ReportedRun]
) -> dict[ReportedRun, PlacedFigure]:
    """Give each run's figure the first place on the page that calls for it, and number the figures in that order.

    A theorem's main figure stands in its chapter. A folded figure stands under the first claim for which its run is
    the one shown, or failing that in the run's own section.
    """
    calls: list[tuple[ReportedRun, Place]] = []
    for chapter in account.chapters:
        if chapter.headline:
            calls.append((runs_by_name[chapter.headline.run], chapter))
    if leading := leading_run(account, runs_by_name):
        calls.append((leading, None))
    for claim in account.claims:
        # The audit's figure is of all its claims at once, and so belongs under none of them.
        if claim.shown.summary.experiment != "audit":
            calls.append((runs_by_name[claim.shown.run], claim))
    calls += [(run, run) for run in runs_by_name.values()]

    figures: dict[ReportedRun, PlacedFigure] = {}
    for run, place in calls:
        if run.png and run not in figures:
            figures[run] = PlacedFigure(number=len(figures) + 1, place=place, caption=caption(run.experiment))
    return figures
